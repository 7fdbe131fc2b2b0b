/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RECORD_TASK_POLL_H
#define RECORD_TASK_POLL_H

#include "record/task/tasks.h"

/* Charges @elapsed_ns to what each thread is doing now, and asks for stacks of those in calls. */
void poll_threads(struct tasks *tasks, int64_t elapsed_ns, int64_t stack_period_ns);

/* Whether a signal has stopped some thread, and the rest only wait for others. */
bool is_paused(const struct tasks *tasks);

#endif
