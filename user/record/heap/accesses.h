/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RECORD_HEAP_ACCESSES_H
#define RECORD_HEAP_ACCESSES_H

#include "kernel/timer.h"
#include "record/task/stacks.h"

/* A row with nothing observed yet. */
struct access_row access_of(struct recording *recording, struct process *process, int64_t thread,
			    uint64_t ip, uint64_t address);
/* Fills in the object's part of @row. A @size of 0 is taken from the context, if it is small. */
void access_set_object(struct recording *recording, struct process *process, struct access_row *row,
		       uint64_t start, uint64_t size, unsigned int context);

/* Adds the access behind a user-mode sample that stands for @ns, if there is one. */
void accesses_add(struct recording *recording, const struct task *task,
		  const struct timer_sample *sample, const struct code_window *code,
		  bool in_allocator, double ns);

#endif
