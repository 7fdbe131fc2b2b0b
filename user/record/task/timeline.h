/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RECORD_TASK_TIMELINE_H
#define RECORD_TASK_TIMELINE_H

#include "record/task/tasks.h"

#define FIRST_INTERVAL_NS (20 * NSEC_PER_MSEC)
/* At either limit, neighbouring intervals are merged. */
#define MAX_INTERVALS 512
#define MAX_SLICES 40000

/* Ends the open interval now. @length_ns, that of the next, doubles when the timeline coarsens. */
void timeline_close_interval(struct tasks *tasks, int64_t *length_ns);

#endif
