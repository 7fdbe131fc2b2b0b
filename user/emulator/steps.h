/* SPDX-License-Identifier: GPL-2.0 */
/* The list of what one trace did. */
#ifndef EMULATOR_STEPS_H
#define EMULATOR_STEPS_H

#include <stdbool.h>

#include "base/arithmetic.h"
#include "base/sizes.h"
#include "memperf/address_trace.h"
#include "x86/registers.h"

/* Frames are within this distance of the stack pointer, and stay in the cache under any layout. */
#define STACK_REACH_BYTES (64 * KIB)

struct steps {
	struct trace_exchange *exchange;
	size_t nr, nr_accesses;
};

static inline bool steps_are_full(const struct steps *steps)
{
	return steps->nr == MAX_TRACE_STEPS || steps->nr_accesses == MAX_TRACE_ACCESSES;
}

static inline void add_step(struct steps *steps, uint64_t address, enum step_kind kind)
{
	if (!steps_are_full(steps))
		steps->exchange->steps[steps->nr++] = trace_step(address, kind);
}

static inline void add_access(struct steps *steps, uint64_t address, enum step_kind kind)
{
	if (address - steps->exchange->start.registers[REGISTER_SP] + STACK_REACH_BYTES <
		    2 * STACK_REACH_BYTES ||
	    steps_are_full(steps))
		return;
	add_step(steps, address, kind);
	steps->nr_accesses++;
}

#endif
