// SPDX-License-Identifier: GPL-2.0
/* Tells the access samples that waited for memory from those that merely follow a load. */
#include "model/stalls.h"

/* Any instruction gets a sample now and then. One that stalls gets more than this. */
#define BACKGROUND_SAMPLES 1
/* A line with this many samples, and this many times the mean, stays in the cache. */
#define HOT_LINE_SAMPLES 3
#define HOT_LINE_FACTOR 4

int by_line(const void *a, const void *b)
{
	return compare_integers(((const struct stall *)a)->row->address / LINE_BYTES,
				((const struct stall *)b)->row->address / LINE_BYTES);
}

static int by_page(const void *a, const void *b)
{
	return compare_integers(((const struct stall *)a)->row->address / PAGE_BYTES,
				((const struct stall *)b)->row->address / PAGE_BYTES);
}

int by_line_and_time(const void *a, const void *b)
{
	return by_line(a, b) ?:
			       compare_integers(((const struct stall *)a)->row->time_ns,
						((const struct stall *)b)->row->time_ns);
}

int by_code(const void *a, const void *b)
{
	return compare_integers(((const struct stall *)a)->row->code,
				((const struct stall *)b)->row->code);
}

int by_object(const void *a, const void *b)
{
	return compare_integers(((const struct stall *)a)->row->object,
				((const struct stall *)b)->row->object);
}

int by_object_size(const void *a, const void *b)
{
	return compare_integers(((const struct stall *)a)->row->object_size,
				((const struct stall *)b)->row->object_size);
}

struct stalls next_group(struct stalls *rest, stall_order *order)
{
	struct stalls group = { rest->rows, 0 };

	while (group.nr < rest->nr && !order(group.rows, &group.rows[group.nr]))
		group.nr++;
	if (group.nr)
		*rest = (struct stalls){ rest->rows + group.nr, rest->nr - group.nr };
	return group;
}

double stalled_ns(struct stalls stalls)
{
	double sum = 0;

	for_each_row(stall, &stalls)
		sum += stall->ns;
	return sum;
}

/* Chao's estimator: those seen once and those seen twice tell how many were not seen. */
static double count_distinct_by(const struct estimate *estimate, struct stalls rest,
				stall_order *order, bool hardware)
{
	double seen = 0, once = 0, twice = 0;

	while (rest.nr) {
		struct stalls group = next_group(&rest, order);
		double nr = 0;

		for_each_row(stall, &group)
			nr += from_hardware(stall) == hardware ? samples_in(stall) : 0;
		seen += nr > 0;
		once += nr == 1;
		twice += nr == 2;
	}
	/* With none seen twice, it is only a lower limit. */
	return seen +
	       once * fmax(0, once - 1) / (2 * (twice + BY_SCENARIO(estimate, 1, 0.25, 0.05)));
}

/* The hardware's table drops lines that were seen once, so they must not mix with the timer's. */
double count_distinct(const struct estimate *estimate, struct stalls stalls, stall_order *order)
{
	return fmax(count_distinct_by(estimate, stalls, order, false),
		    count_distinct_by(estimate, stalls, order, true));
}

/* Leaves @stalls in order of address. */
struct footprint footprint_of(const struct estimate *estimate, struct stalls stalls)
{
	struct footprint footprint;

	sort_rows(&stalls, by_line_and_time);
	footprint.pages = count_distinct(estimate, stalls, by_page);
	footprint.lines = fmin(count_distinct(estimate, stalls, by_line),
			       footprint.pages * PAGE_BYTES / LINE_BYTES);
	return footprint;
}

void blame(struct stall *stall, enum cause cause, double avoidable)
{
	if (stall->sharing || !(avoidable > stall->avoidable))
		return;
	stall->cause = cause;
	stall->avoidable = fmin(avoidable, 1);
}

static struct footprint resident_footprint(const struct estimate *estimate,
					   const struct process_account *process)
{
	struct footprint footprint = footprint_of(estimate, process->stalls);

	footprint.pages =
		fmin(footprint.pages, or_zero(process->row->peak_resident_bytes) / PAGE_BYTES);
	footprint.lines = fmin(footprint.lines, footprint.pages * PAGE_BYTES / LINE_BYTES);
	return footprint;
}

static void discount_hits(struct stalls timed, struct footprint footprint)
{
	double hot_from =
		HOT_LINE_SAMPLES + HOT_LINE_FACTOR * ratio((double)timed.nr, footprint.lines);
	struct stalls rest = timed;

	sort_rows(&rest, by_line);
	while (rest.nr) {
		struct stalls line = next_group(&rest, by_line);

		for_each_row(stall, &line)
			if ((double)line.nr >= hot_from && !stall->sharing)
				stall->ns = 0;
	}

	rest = timed;
	sort_rows(&rest, by_code);
	while (rest.nr) {
		struct stalls code = next_group(&rest, by_code);

		for_each_row(stall, &code)
			if (!stall->sharing)
				stall->ns *= 1 - BACKGROUND_SAMPLES / (double)code.nr;
	}
}

static void charge_threads(struct estimate *estimate, const struct process_account *process)
{
	double missed = 1 - ratio(cache_ns(estimate, 0), load_ns(estimate, process->footprint));

	for_each_row(stall, &process->stalls) {
		struct account *thread = &estimate->threads.rows[stall->row->thread];
		double waited = stall->sharing ? 1 : missed;

		stall->blamed_ns = stall->ns * fmin(stall->avoidable, waited);
		stall->ns *= waited;
		if (stall->row->in_allocator && stall->row->object != NONE)
			thread->block_stall_ns += stall->ns;
		thread->excess_ns[stall->cause] += wall_time(thread, stall->blamed_ns);
	}
}

static void add_stall(struct estimate *estimate, const struct access_row *row)
{
	struct account *thread = &estimate->threads.rows[row->thread];
	double sampled_ns = (double)thread->row->timer_samples *
			    (double)estimate->profile->run.rows->timer_period_ns;
	/* The timer also runs while the hypervisor has the CPU. */
	double ns = row->ns * fmin(1, ratio(or_zero(thread->row->cpu_ns), sampled_ns));

	if (row->in_allocator && row->locked)
		thread->atomic_ns += ns;
	push_row(&estimate->stalls, .row = row, .process = thread->row->process, .ns = ns);
}

static int by_process(const void *a, const void *b)
{
	return compare_integers(((const struct stall *)a)->process,
				((const struct stall *)b)->process);
}

static bool may_have_waited(const struct stall *stall)
{
	return samples_in(stall) > 0;
}

static bool is_timed(const struct stall *stall)
{
	return !from_hardware(stall);
}

/* Moves them to the front. */
static struct stalls select_stalls(struct stalls all, bool (*wanted)(const struct stall *))
{
	struct stalls selected = { all.rows, 0 };

	for_each_row(stall, &all) {
		struct stall moved = *stall;

		if (!wanted(stall))
			continue;
		*stall = all.rows[selected.nr];
		all.rows[selected.nr++] = moved;
	}
	return selected;
}

void find_stalls(struct estimate *estimate)
{
	struct stalls rest;

	for_each_row(row, &estimate->profile->accesses)
		add_stall(estimate, row);
	for_each_row(row, &estimate->profile->lines)
		add_stall(estimate, row);
	sort_rows(&estimate->stalls, by_process);

	for (rest = (struct stalls){ estimate->stalls.rows, estimate->stalls.nr };
	     rest.rows && rest.nr;) {
		struct stalls own = next_group(&rest, by_process);
		struct process_account *process = &estimate->processes.rows[own.rows->process];

		/* A row that sums many processes mixes their addresses. */
		if (process->row->pid == NONE)
			continue;
		process->stalls = own;
		find_false_sharing(estimate, process);
		process->stalls = select_stalls(own, may_have_waited);
		process->footprint = resident_footprint(estimate, process);
		discount_hits(select_stalls(process->stalls, is_timed), process->footprint);
		find_cache_conflict(estimate, process);
		find_scattering(estimate, process);
		find_dilution(estimate, process);
		charge_threads(estimate, process);
	}
}
