// SPDX-License-Identifier: GPL-2.0
/* A timeline of bounded size: its intervals grow with the run. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "record/task/timeline.h"

/* Of the descriptors, the part that counters may take: the other sources matter more. */
#define DESCRIPTOR_DIVISOR 8

static int by_interval_and_thread(const void *a, const void *b)
{
	const struct slice_row *first = a, *second = b;

	return (int)(first->interval - second->interval ?: first->thread - second->thread);
}

static void coarsen(struct profile *profile)
{
	struct slice_row *slices = profile->slices.rows;
	size_t nr = 0;

	/* An interval's figures are those at its end, so the later of a pair stands for both. */
	for (size_t id = 0; id < profile->intervals.nr; id++)
		profile->intervals.rows[id / 2] = profile->intervals.rows[id];
	profile->intervals.nr = (profile->intervals.nr + 1) / 2;

	for_each_row(slice, &profile->slices)
		slice->interval /= 2;
	sort_rows(&profile->slices, by_interval_and_thread);
	for_each_row(slice, &profile->slices) {
		if (nr && !by_interval_and_thread(&slices[nr - 1], slice))
			slice_add(&slices[nr - 1], slice);
		else
			slices[nr++] = *slice;
	}
	profile->slices.nr = nr;
}

void timeline_close_interval(struct tasks *tasks, int64_t *length_ns)
{
	struct profile *profile = tasks->profile;
	struct interval_row interval = { .end_ns = tasks->now_ns };
	static const struct slice_row idle;

	for (int id = 0; id < NR_PMU_COUNTS; id++)
		interval.counts[id] = NONE;
	for_each_process(process, tasks) {
		interval.resident_bytes += process->resident_bytes;
		interval.live_bytes += process->live_bytes;
	}
	if (!interval.resident_bytes)
		interval.resident_bytes = NONE;

	for_each_row(row, &tasks->rows) {
		if (!memcmp(&row->slice, &idle, sizeof(idle)))
			continue;
		row->slice.interval = (int64_t)profile->intervals.nr;
		row->slice.thread = row - tasks->rows.rows;
		*add_row(&profile->slices) = row->slice;
		row->slice = idle;
	}
	*add_row(&profile->intervals) = interval;

	if (profile->intervals.nr >= MAX_INTERVALS || profile->slices.nr >= MAX_SLICES) {
		coarsen(profile);
		*length_ns *= 2;
	}
}

/* A count that lacks some threads would pass for the whole, so it is all or none. */
static void attach_counter(struct counter *counter, const struct counter_event *event,
			   const struct tasks *tasks)
{
	size_t max_fds = getdtablesize() / DESCRIPTOR_DIVISOR / NR_PMU_COUNTS;

	for_each_process(process, tasks) {
		for_each_task(task, process) {
			int err = counter_add(counter, event, task->tid, COUNT_TREE);

			if ((err && err != -ESRCH) || counter->fds.nr > max_fds) {
				counter_close(counter);
				return;
			}
		}
	}
}

void timeline_counters_open(struct timeline_counters *counters, const struct tasks *tasks,
			    pid_t pid)
{
	const struct run_row *run = tasks->profile->run.rows;
	bool beside_pebs = run->module_backend && !strcmp(run->module_backend, "pebs");

	for (int id = 0; id < NR_PMU_COUNTS; id++) {
		struct counter_event event = counter_hardware_event(id);

		/* The module's events must not take turns. Instructions have a fixed counter. */
		if ((beside_pebs && id != PMU_INSTRUCTIONS) || counter_probe(&event, COUNT_TREE))
			continue;
		if (run->attached)
			attach_counter(&counters->counters[id], &event, tasks);
		else
			counter_add(&counters->counters[id], &event, pid, COUNT_TREE_FROM_EXEC);
	}
}

void timeline_counters_read(struct timeline_counters *counters, struct profile *profile)
{
	struct interval_row *interval = &profile->intervals.rows[profile->intervals.nr - 1];

	for (int id = 0; id < NR_PMU_COUNTS; id++) {
		struct counter_reading now = counter_read(&counters->counters[id]);
		int64_t nr = counter_estimate(counters->readings[id], now);

		/* The next turn that an event has is scaled up over the time that it waited. */
		if (!counters->counters[id].fds.nr || nr == NONE)
			continue;
		counters->readings[id] = now;
		counters->totals[id] = saturating_add(counters->totals[id], nr);
		interval->counts[id] = counters->totals[id];
	}
}

void timeline_counters_close(struct timeline_counters *counters)
{
	for (int id = 0; id < NR_PMU_COUNTS; id++)
		counter_close(&counters->counters[id]);
}
