/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RECORD_SOURCE_TIMER_H
#define RECORD_SOURCE_TIMER_H

#include "kernel/timer.h"
#include "record/task/stacks.h"

/* Counts the timer's new samples by thread and place. */
void places_collect(struct stacks *stacks, struct timer *timer);

#endif
