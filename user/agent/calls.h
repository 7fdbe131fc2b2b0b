/* SPDX-License-Identifier: GPL-2.0 */
/* Following one call into the allocator and out again. */
#ifndef AGENT_CALLS_H
#define AGENT_CALLS_H

#include "agent/map.h"
#include "agent/next.h"

/*
 * Marks the functions that call the allocator. A stack whose innermost agent
 * frame is one of them is inside the allocator.
 */
#define __calls_allocator __attribute__((section("allocator_calls")))

/* How a call tells what it did. */
enum outcome {
	RETURNS_BLOCK,
	STORES_BLOCK,	     /* in *a, if it returns 0 */
	RESIZE_MOVES,	     /* returns the block; on failure the old one stays */
	RESIZE_CONSUMES,     /* on failure the old one is freed */
	RESIZE_RETURNS_SIZE, /* in place */
};

struct request {
	uintptr_t args[6];
	enum entry_point entry;
	enum call_kind kind;
	enum outcome outcome;
	uintptr_t caller;
	uintptr_t old_block;
	size_t size;
	bool is_aligned; /* at the program's request */
};

#pragma GCC visibility push(hidden)

uintptr_t follow_alloc(const struct request *request);
void follow_free(const struct request *request);
uintptr_t follow_upkeep(const struct request *request);
uintptr_t leave_with_stack(uintptr_t result, struct slot *slot, uint32_t call);
uintptr_t finish_odd_alloc(uintptr_t block, uint32_t call, size_t medium_size);

#pragma GCC visibility pop

static inline void set_state(struct slot *slot, uint32_t state)
{
	barrier();
	WRITE_ONCE(slot->state, state);
	barrier();
}

/*
 * operator new may throw through the agent. Naming a personality routine
 * catches that without linking libgcc, as a cleanup attribute would.
 */
static __always_inline void enter_allocator(struct slot *slot, uint32_t call)
{
	__asm__(".cfi_personality 0x1b, abandon_call");
	set_state(slot, call);
}

static inline void leave_agent(struct slot *slot, uint32_t call)
{
	if (unlikely(READ_ONCE(slot->wanted) == call))
		stack_sample(slot, call, false);
	if (unlikely(READ_ONCE(segment->trace_wanted_of) == slot->tid))
		stack_start_trace();
	set_state(slot, STATE_PROGRAM);
}

static inline struct bulk_bytes *bulk_of(struct slot *slot, uint32_t call)
{
	return &slot->bulk[call_type_size_class(call)][!!(call & CALL_PARALLEL)];
}

/* The state for freeing a block of context @id, less its kind. */
static inline uint32_t free_call(const struct thread *thread, unsigned int id)
{
	const struct memperf_context *context = &contexts[id];

	/* The program can write to the contexts, and the type is an index. */
	return id << 16 | call_type(CALL_MALLOC, context->size_class % NR_SIZE_CLASSES) |
	       call_phase | (context->tid != thread->owner ? CALL_REMOTE : 0);
}

#endif
