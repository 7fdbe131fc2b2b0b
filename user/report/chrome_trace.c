// SPDX-License-Identifier: GPL-2.0
/* The Trace Event Format, for Perfetto: the phases, counters, and a track for each thread. */
#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/table.h"
#include "model/time/moment.h"
#include "report/json_values.h"
#include "report/report.h"
#include "report/words.h"

/* A slice that lost less of its time is just the program running. */
#define MIN_NAMED_LOSS 0.05

/* Above any of the kernel's, for tracks that are no process or thread. */
#define FIRST_OWN_ID (1 << 22)
#define RUN_PID FIRST_OWN_ID

struct tracer {
	const struct findings *findings;
	FILE *out;
	size_t nr_events;
};

/* One at a time, as a long run has tens of thousands. */
static void put_event(struct tracer *tracer, json_t *event)
{
	fputs(tracer->nr_events++ ? ",\n" : "\n", tracer->out);
	json_dumpf(event, tracer->out, JSON_COMPACT | JSON_FLAGS);
	json_decref(event);
}

static json_int_t microseconds(double ns)
{
	return (json_int_t)fmin(ns / NSEC_PER_USEC, 0x1p62);
}

static void put_name(struct tracer *tracer, const char *kind, json_int_t pid, json_int_t tid,
		     const char *name)
{
	put_event(tracer, json_pack("{ss ss sI sI s{so}}", "ph", "M", "name", kind, "pid", pid,
				    "tid", tid, "args", "name", text_value(name)));
}

static void put_span(struct tracer *tracer, json_int_t pid, json_int_t tid, const char *name,
		     const struct moment *moment, json_t *args)
{
	json_int_t start = microseconds(moment->start_ns);

	put_event(tracer, json_pack("{ss ss ss sI sI sI sI so}", "ph", "X", "cat", "memperf",
				    "name", name, "pid", pid, "tid", tid, "ts", start, "dur",
				    microseconds(moment->start_ns + moment->length_ns) - start,
				    "args", args));
}

static void put_counter(struct tracer *tracer, const char *name, double time_ns, json_t *values)
{
	put_event(tracer, json_pack("{ss ss si si sI so}", "ph", "C", "name", name, "pid", RUN_PID,
				    "tid", RUN_PID, "ts", microseconds(time_ns), "args", values));
}

static void put_counters(struct tracer *tracer, size_t id)
{
	const struct findings *findings = tracer->findings;
	const struct interval_row *interval = &findings->profile->intervals.rows[id];
	const struct moment *moment = &findings->moments.rows[id];
	double seconds = moment->length_ns / NSEC_PER_SEC;
	json_t *lost = json_object(), *rates = json_object(), *bytes = json_object();

	for_each_row(cause, &findings->causes)
		json_object_set_new(
			lost, cause_id(cause->id),
			json_real(100 * share_of_moment(moment, moment->loss.ns[cause->id])));
	json_object_set_new(rates, "faults", json_real(ratio(moment->faults, seconds)));
	if (interval->resident_bytes != NONE)
		json_object_set_new(bytes, "resident", json_integer(interval->resident_bytes));
	if (findings->has_calls) {
		json_object_set_new(rates, "calls", json_real(ratio(moment->calls, seconds)));
		json_object_set_new(bytes, "live", json_integer(interval->live_bytes));
	}
	put_counter(tracer, "% lost", moment->start_ns, lost);
	put_counter(tracer, "per second", moment->start_ns, rates);
	put_counter(tracer, "bytes", (double)interval->end_ns, bytes);
}

/* A program that exec() replaced has the same ids as the next, and their slices may overlap. */
static json_int_t track_of(int64_t row)
{
	return FIRST_OWN_ID + 1 + row;
}

static json_int_t pid_of(const struct profile *profile, const struct thread_row *thread)
{
	int64_t pid = profile->processes.rows[thread->process].pid;

	return pid == NONE ? RUN_PID : pid;
}

static void put_thread_names(struct tracer *tracer)
{
	const struct profile *profile = tracer->findings->profile;

	for_each_row(process, &profile->processes)
		if (process->pid != NONE)
			put_name(tracer, "process_name", process->pid, process->pid, process->name);
	for_each_row(thread, &profile->threads) {
		char *name = thread_name(profile, thread);

		put_name(tracer, "thread_name", pid_of(profile, thread),
			 track_of(thread - profile->threads.rows), name);
		free(name);
	}
}

static void put_slice(struct tracer *tracer, size_t id)
{
	const struct findings *findings = tracer->findings;
	const struct profile *profile = findings->profile;
	const struct slice_row *slice = &profile->slices.rows[id];
	struct moment moment = empty_moment(profile, slice->interval);
	double lost;

	moment_add_slice(&moment, findings, id);
	lost = share_of_moment(&moment, lost_ns(&moment.loss));
	put_span(tracer, pid_of(profile, &profile->threads.rows[slice->thread]),
		 track_of(slice->thread),
		 lost >= MIN_NAMED_LOSS ? cause_id(largest_cause(&moment.loss)) :
		 moment.busy_ns		? "running" :
					  "asleep",
		 &moment,
		 json_pack("{so so so so}", "busy",
			   json_real(ratio(moment.busy_ns, moment.length_ns)), "lost",
			   real_if(findings->has_estimate, lost), "calls",
			   integer_value(findings->has_calls ? slice->calls : NONE), "faults",
			   integer_value(slice->faults)));
}

/* Their clocks are not comparable, so each starts at 0. */
static void put_runs(struct tracer *tracer)
{
	const struct findings *findings = tracer->findings;
	json_int_t track = track_of((int64_t)findings->profile->threads.nr);

	for_each_row(run, &findings->runs) {
		put_name(tracer, "thread_name", RUN_PID, track, run->path);
		put_span(tracer, RUN_PID, track++, verdict_words[run->verdict],
			 &(struct moment){ .length_ns = (double)run->wall_ns },
			 json_pack("{so so}", "host", text_value(run->host), "lost",
				   real_if(run->has_estimate, run->lost.mid)));
	}
}

void report_chrome_trace(const struct findings *findings, FILE *out)
{
	struct tracer tracer = { .findings = findings, .out = out };

	fputs("{\"displayTimeUnit\":\"ms\",\"traceEvents\":[", out);
	put_name(&tracer, "process_name", RUN_PID, RUN_PID, "memperf");
	put_name(&tracer, "thread_name", RUN_PID, RUN_PID, "phases");
	put_thread_names(&tracer);
	for_each_row(phase, &findings->phases)
		put_span(&tracer, RUN_PID, RUN_PID, verdict_words[phase->verdict], &phase->sum,
			 phase_object(findings, phase));
	for (size_t id = 0; id < findings->moments.nr; id++)
		put_counters(&tracer, id);
	for (size_t id = 0; id < findings->losses.nr; id++)
		put_slice(&tracer, id);
	put_runs(&tracer);
	fputs("\n]}\n", out);
}
