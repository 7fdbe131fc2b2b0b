/* SPDX-License-Identifier: GPL-2.0 */
#ifndef AGENT_PROBE_H
#define AGENT_PROBE_H

#include "agent/map.h"

/* Until the recorder knows the thread's rate. Not a multiple of any likely block size. */
#define INITIAL_PROBE_PERIOD 65521

struct probe {
	double weight; /* allocations that this one stands for; 0: not probed */
	long faults;
};

#pragma GCC visibility push(hidden)

struct probe probe_before_call(struct thread *thread, size_t size);
void probe_after_call(struct thread *thread, struct probe *probe);
void probe_allocated(struct thread *thread, const struct probe *probe, const struct object *object,
		     bool reused);
void probe_freeing(struct thread *thread, const struct object *object);

#pragma GCC visibility pop

#endif
