// SPDX-License-Identifier: GPL-2.0
/* The metrics, by interval. */
#include <string.h>

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/table.h"
#include "model/time/moment.h"
#include "report/words.h"
#include "trace/trace.h"

/* As in the report. */
#define MIN_NOTABLE_SHARE 0.01

struct series *add_series(struct trace *trace, const char *name, enum unit unit)
{
	struct series *series = add_row(&trace->series);

	*series = (struct series){ .name = xstrdup(name),
				   .unit = unit,
				   .values = xcalloc(trace->nr_steps, sizeof(double)) };
	for (size_t step = 0; step < trace->nr_steps; step++)
		series->values[step] = NAN;
	return series;
}

static bool is_wanted(const struct profile *profile, const struct thread_row *thread,
		      const char *name)
{
	char *end;
	long long tid = strtoll(name, &end, 10);

	if (!*end)
		return thread->tid == tid;
	return !strcmp(name, thread->name ?: profile->processes.rows[thread->process].name);
}

static char *mark_threads(const struct profile *profile, const char *list, bool *is_marked)
{
	char *names = xstrdup(list), *rest = names, *error = NULL;

	for (char *name; !error && (name = strsep(&rest, ","));) {
		bool found = false;

		for_each_row(thread, &profile->threads)
			if (is_wanted(profile, thread, name))
				found = is_marked[thread - profile->threads.rows] = true;
		if (!found)
			error = xasprintf(
				"no thread '%s'; --sql 'SELECT * FROM threads' lists them", name);
	}
	free(names);
	return error;
}

static void add_field(struct trace *trace, const struct moment *moments, const char *name,
		      enum unit unit, size_t offset, bool measured)
{
	double *values = add_series(trace, name, unit)->values;

	for (size_t step = 0; step < trace->nr_steps && measured; step++)
		values[step] =
			ratio(*(const double *)((const char *)&moments[step] + offset),
			      moments[step].length_ns / (unit == UNIT_RATE ? NSEC_PER_SEC : 1));
}

/* @cause is NR_CAUSES for all. The shares are of the whole run's moments, so threads add up. */
static void add_loss(struct trace *trace, const struct moment *moments, enum cause cause)
{
	const struct findings *findings = trace->findings;
	bool measured = findings->has_estimate;
	double *values =
		add_series(trace, cause == NR_CAUSES ? "lost" : cause_id(cause), UNIT_SHARE)
			->values;

	for_each_row(gap, &findings->not_measured)
		measured &= gap->id != cause;
	for (size_t step = 0; step < trace->nr_steps && measured; step++)
		values[step] = share_of_moment(&findings->moments.rows[step],
					       cause == NR_CAUSES ? lost_ns(&moments[step].loss) :
								    moments[step].loss.ns[cause]);
}

static void add_memory(struct trace *trace)
{
	const struct interval_row *intervals = trace->findings->profile->intervals.rows;
	double *resident = add_series(trace, "resident_bytes", UNIT_BYTES)->values;
	double *live = add_series(trace, "live_bytes", UNIT_BYTES)->values;

	for (size_t step = 0; step < trace->nr_steps; step++) {
		/* At the last look the processes had ended. */
		if (intervals[step].resident_bytes == NONE)
			continue;
		resident[step] = (double)intervals[step].resident_bytes;
		if (trace->findings->has_calls)
			live[step] = (double)intervals[step].live_bytes;
	}
}

/* A count covers every interval since the last in which the counter had a turn. */
static void add_counter(struct trace *trace, enum pmu_count id)
{
	static const char *const names[NR_PMU_COUNTS] = {
		[PMU_INSTRUCTIONS] = "instructions",
		[PMU_CYCLES] = "cycles",
		[PMU_CACHE_MISSES] = "cache_misses",
		[PMU_TLB_MISSES] = "tlb_misses",
	};
	const struct interval_row *intervals = trace->findings->profile->intervals.rows;
	double *values = add_series(trace, names[id], UNIT_RATE)->values, before = 0;

	for (size_t step = 0, first = 0; step < trace->nr_steps; step++) {
		double count = (double)intervals[step].counts[id];
		double rate = ratio(count - before, trace->edges[step + 1] - trace->edges[first]);

		if (intervals[step].counts[id] == NONE)
			continue;
		while (first <= step)
			values[first++] = rate;
		before = count;
	}
}

static void add_metrics(struct trace *trace, const struct moment *moments)
{
	bool has_calls = trace->findings->has_calls;

	add_loss(trace, moments, NR_CAUSES);
	for (enum cause cause = 0; cause < NR_CAUSES; cause++)
		add_loss(trace, moments, cause);
	add_field(trace, moments, "calls", UNIT_RATE, offsetof(struct moment, calls), has_calls);
	add_field(trace, moments, "faults", UNIT_RATE, offsetof(struct moment, faults), true);
	add_field(trace, moments, "busy", UNIT_CPUS, offsetof(struct moment, busy_ns), true);
	add_field(trace, moments, "in_allocator", UNIT_CPUS, offsetof(struct moment, inside_ns),
		  has_calls);
	add_memory(trace);
	for (int id = 0; id < NR_PMU_COUNTS; id++)
		add_counter(trace, id);
}

char *trace_open(struct trace *trace, const struct findings *findings, const char *threads)
{
	const struct profile *profile = findings->profile;
	struct moment *moments = xcalloc(findings->moments.nr, sizeof(*moments));
	bool *is_marked = xcalloc(profile->threads.nr, sizeof(*is_marked));
	char *error = threads ? mark_threads(profile, threads, is_marked) : NULL;

	*trace = (struct trace){ .findings = findings,
				 .nr_steps = findings->moments.nr,
				 .edges = xcalloc(findings->moments.nr + 1, sizeof(double)) };
	for (size_t step = 0; step < trace->nr_steps; step++) {
		moments[step] = empty_moment(profile, step);
		trace->edges[step + 1] =
			(double)profile->intervals.rows[step].end_ns / NSEC_PER_SEC;
	}
	for (size_t id = 0; id < findings->losses.nr; id++)
		if (!threads || is_marked[profile->slices.rows[id].thread])
			moment_add_slice(&moments[profile->slices.rows[id].interval], findings, id);
	if (!error && !trace->edges[trace->nr_steps])
		error = xstrdup("it has no timeline: the run had only just begun");
	if (!error)
		add_metrics(trace, moments);
	free(is_marked);
	free(moments);
	return error;
}

void trace_free(struct trace *trace)
{
	for_each_row(series, &trace->series) {
		free(series->name);
		free(series->values);
	}
	free(trace->series.rows);
	free(trace->edges);
}

bool is_measured(const struct trace *trace, const struct series *series)
{
	for (size_t step = 0; step < trace->nr_steps; step++)
		if (!isnan(series->values[step]))
			return true;
	return false;
}

bool is_notable(const struct trace *trace, const struct series *series)
{
	for (size_t step = 0; step < trace->nr_steps; step++)
		if (fabs(series->values[step]) >
		    (series->unit == UNIT_SHARE ? MIN_NOTABLE_SHARE : 0))
			return true;
	return false;
}

char *find_series(const struct trace *trace, const char *name, struct series **series)
{
	char *error;

	for_each_row(each, &trace->series) {
		*series = each;
		if (!strcmp(each->name, name))
			return NULL;
	}
	error = xasprintf("no metric '%s': there are", name);
	for_each_row(each, &trace->series)
		error = reconcat(error, error, each == trace->series.rows ? " " : ", ", each->name,
				 NULL);
	return error;
}

char *choose_series(struct trace *trace, const char *names)
{
	char *list = xstrdup(names), *rest = list, *error = NULL;
	struct series *series = NULL;

	for (char *name; !error && (name = strsep(&rest, ","));) {
		error = find_series(trace, name, &series);
		if (!error && series)
			series->is_chosen = true;
	}
	free(list);
	return error;
}
