/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the recorder and memperf-emulator share. The recorder fills in where a
 * thread was, and sends a byte. The emulator runs on from there in a private
 * copy of the process, lists what the thread would do, and sends a byte back.
 * It has run foreign code, so the recorder trusts nothing that it writes.
 */
#ifndef MEMPERF_ADDRESS_TRACE_H
#define MEMPERF_ADDRESS_TRACE_H

#include <stdint.h>

#include "memperf/emulated_functions.h"

/* The emulator starts with these descriptors, and no others. */
enum emulator_fd {
	EMULATOR_SOCKET,
	EMULATOR_EXCHANGE, /* a struct trace_exchange */
	EMULATOR_MEMORY,   /* /proc/PID/mem, to read */
	EMULATOR_PAGEMAP,
	NR_EMULATOR_FDS
};

#define TRACE_STACK_BYTES 16384

struct trace_start {
	uint64_t registers[16]; /* by their numbers in machine code */
	uint64_t ip, flags;
	uint64_t thread_pointer;
	uint64_t agent_start, agent_end; /* of its code, which is not listed */
	uint64_t functions[NR_EMULATED_FUNCTIONS];
	uint64_t stack_size;
	uint8_t stack[TRACE_STACK_BYTES];
};

/* A step is address << 2 | its kind. Accesses follow their instruction, and none is to the stack.
 */
enum step_kind {
	STEP_INSTRUCTION,
	STEP_LOAD,
	STEP_STORE,
	STEP_ALLOCATION, /* has a size in place of the address */
};

/* Enough to fill the first cache, in code that misses it often. More, shorter traces beat few. */
#define MAX_TRACE_ACCESSES 10000
#define MAX_TRACE_STEPS (8 * MAX_TRACE_ACCESSES)

struct trace_exchange {
	struct trace_start start;
	uint64_t is_complete; /* it reached one of the limits */
	uint64_t nr_steps;
	uint64_t steps[MAX_TRACE_STEPS];
};

/* Blocks that a trace allocates lie one after another here, just below the agent's memory. */
#define FRESH_START 0x4d4000000000ULL
#define FRESH_BYTES (16UL << 20)
#define FRESH_HEADER_BYTES 16
/* Past those lie its large blocks, which are not listed. */
#define FRESH_RESERVED_BYTES (1UL << 30)

static inline uint64_t fresh_stride(uint64_t size)
{
	return (size + 2 * FRESH_HEADER_BYTES - 1) & -FRESH_HEADER_BYTES;
}

static inline uint64_t trace_step(uint64_t address, enum step_kind kind)
{
	return address << 2 | kind;
}

static inline uint64_t step_address(uint64_t step)
{
	return step >> 2;
}

static inline enum step_kind step_kind(uint64_t step)
{
	return step & 3;
}

#endif
