/* SPDX-License-Identifier: GPL-2.0 */
/* Moves what a tracer has found into the profile. */
#ifndef RECORD_LAYOUT_PUBLISH_H
#define RECORD_LAYOUT_PUBLISH_H

#include "record/layout/tracer.h"
#include "record/task/recording.h"

/* For a timer sample in the program's own code, in a process that has a tracer. */
void publish_sample(struct recording *recording, const struct process *process, uint64_t ip);
void publish_results(struct recording *recording, struct process *process,
		     struct tracer_results *results);

#endif
