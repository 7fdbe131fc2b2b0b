/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RECORD_PLACES_H
#define RECORD_PLACES_H

#include "record/stacks.h"
#include "record/timer.h"

/* Counts the timer's new samples by thread and place. */
void places_collect(struct stacks *stacks, struct timer *timer);

#endif
