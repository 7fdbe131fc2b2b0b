/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RECORD_TASK_TIMELINE_H
#define RECORD_TASK_TIMELINE_H

#include "kernel/counter.h"
#include "record/task/tasks.h"

#define FIRST_INTERVAL_NS (20 * NSEC_PER_MSEC)
/* At either limit, neighbouring intervals are merged. */
#define MAX_INTERVALS 512
#define MAX_SLICES 40000

/* Ends the open interval now. @length_ns, that of the next, doubles when the timeline coarsens. */
void timeline_close_interval(struct tasks *tasks, int64_t *length_ns);

/* Hardware counts for the whole process tree. All zeros counts nothing. */
struct timeline_counters {
	struct counter counters[NR_PMU_COUNTS];
	struct counter_reading readings[NR_PMU_COUNTS]; /* up to which @totals go */
	int64_t totals[NR_PMU_COUNTS];
};

/*
 * Counts @pid from its next exec or, in an attached run, @tasks from now. Call
 * it once the module has started. What cannot be counted stays NONE.
 */
void timeline_counters_open(struct timeline_counters *counters, const struct tasks *tasks,
			    pid_t pid);
/* Fills in the counts of the interval that was just closed. */
void timeline_counters_read(struct timeline_counters *counters, struct profile *profile);
void timeline_counters_close(struct timeline_counters *counters);

#endif
