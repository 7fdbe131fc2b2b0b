// SPDX-License-Identifier: GPL-2.0
/* The exported allocator functions, and the fast path for small blocks. */
#include <string.h>

#include "agent/calls.h"

#define MALLOCX_ZERO 0x40

/* Saturates: the allocator will refuse the call. */
static size_t product(size_t count, size_t size)
{
	size_t bytes;

	return __builtin_mul_overflow(count, size, &bytes) ? SIZE_MAX : bytes;
}

static size_t string_size(uintptr_t string, size_t limit)
{
	return string ? strnlen((const char *)string, limit) + 1 : 0;
}

static enum call_kind mallocx_kind(uintptr_t flags)
{
	return flags & MALLOCX_ZERO ? CALL_CALLOC : CALL_MALLOC;
}

/* Out of line, so that the fast paths build no request and reach these by a jump. */
static __attribute__((noinline)) uintptr_t slow_alloc(size_t size, enum entry_point entry,
						      enum call_kind kind, uintptr_t caller)
{
	return follow_alloc(
		&(struct request){ { size }, entry, kind, RETURNS_BLOCK, caller, 0, size });
}

static __attribute__((noinline)) void slow_free(uintptr_t block, uintptr_t b,
						enum entry_point entry, enum call_kind kind)
{
	follow_free(&(struct request){ { block, b }, entry, kind, .old_block = block });
}

static __always_inline uintptr_t next_alloc(enum entry_point entry, size_t size)
{
	return ((uintptr_t(*)(size_t))next[entry])(size);
}

static __always_inline void next_free(enum entry_point entry, uintptr_t block, uintptr_t b)
{
	((void (*)(uintptr_t, uintptr_t))next[entry])(block, b);
}

static __always_inline uintptr_t fast_alloc(size_t size, enum entry_point entry,
					    enum call_kind kind, uintptr_t caller)
{
	struct thread *thread = self;
	struct slot *slot = thread->slot;
	int64_t rounded = (int64_t)small_size(size);
	const struct cached_context *cached;
	uint16_t *map;
	uintptr_t block;
	uint32_t call;

	if (unlikely(!slot))
		return slow_alloc(size, entry, kind, caller);
	/* Nested, as when operator new calls malloc(). This is timed as the allocator's. */
	if (slot->state != STATE_PROGRAM)
		return next_alloc(entry, size);
	if (unlikely(size > MEMPERF_SMALL_MAX))
		return slow_alloc(size, entry, kind, caller);
	set_state(slot, STATE_AGENT);
	cached = cached_context(thread, context_key(caller, rounded));
	if (unlikely(cached->key != context_key(caller, rounded) ||
		     slot->probe_countdown < rounded)) {
		set_state(slot, STATE_PROGRAM);
		return slow_alloc(size, entry, kind, caller);
	}
	slot->probe_countdown -= rounded;
	slot->live_bytes += rounded;
	call = cached->call | call_type(kind, 0) | READ_ONCE(call_phase);

	enter_allocator(slot, call);
	block = next_alloc(entry, size);
	set_state(slot, STATE_AGENT);

	map = likely(block) ? map_entry(block) : NULL;
	if (unlikely(!map))
		return finish_small_alloc(block, call);
	slot->counts[state_type(call) | (*map != MEMPERF_ENTRY_UNUSED ? CALL_REUSED : 0)]++;
	map_stamp(thread, map, block, rounded);
	WRITE_ONCE(*map, state_context(call));
	leave_agent(slot, call);
	return block;
}

static __always_inline void fast_free(uintptr_t block, uintptr_t b, enum entry_point entry,
				      enum call_kind kind)
{
	struct thread *thread = self;
	struct slot *slot = thread->slot;
	unsigned int id, size;
	uint16_t *map;
	uint32_t call;

	if (unlikely(!slot))
		return slow_free(block, b, entry, kind);
	if (slot->state != STATE_PROGRAM)
		return next_free(entry, block, b);
	set_state(slot, STATE_AGENT);
	map = map_entry(block);
	id = likely(map) ? *map : MEMPERF_ENTRY_UNUSED;
	/* Entries that name no block have empty contexts. */
	size = segment->contexts[id].size;
	if (unlikely(!map || !size)) {
		set_state(slot, STATE_PROGRAM);
		return slow_free(block, b, entry, kind);
	}
	WRITE_ONCE(*map, MEMPERF_ENTRY_FREED);
	call = free_call(thread, id) | call_type(kind, 0);
	slot->live_bytes -= size;
	slot->counts[state_type(call)]++;

	enter_allocator(slot, call);
	next_free(entry, block, b);
	set_state(slot, STATE_AGENT);
	leave_agent(slot, call);
}

#define CALLER ((uintptr_t)__builtin_return_address(0))

/* The label gives the function its real name, without libc's prototype. */
#define ENTRY_POINT(type, name, ...)                             \
	__exported type wrap_##name(__VA_ARGS__) __asm__(#name); \
	__calls_allocator type wrap_##name(__VA_ARGS__)

#define ANY_ARGS uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f

#define REQUEST(name, kind, outcome, block, size) \
	(&(struct request){                       \
		{ a, b, c, d, e, f }, ENTRY_##name, kind, outcome, CALLER, block, size })

#define ALLOCATES(name, kind, outcome, block, size)                             \
	ENTRY_POINT(uintptr_t, name, ANY_ARGS)                                  \
	{                                                                       \
		return follow_alloc(REQUEST(name, kind, outcome, block, size)); \
	}

#define ALLOC(name, kind, size) ALLOCATES(name, kind, RETURNS_BLOCK, 0, size)
#define STORE(name, size) ALLOCATES(name, CALL_ALIGNED, STORES_BLOCK, 0, size)
#define RESIZE(name, block, size, how) ALLOCATES(name, CALL_REALLOC, how, block, size)

#define FREE(name, kind)                                               \
	ENTRY_POINT(void, name, ANY_ARGS)                              \
	{                                                              \
		follow_free(REQUEST(name, kind, RETURNS_BLOCK, a, 0)); \
	}

#define HOT_ALLOC(name, kind)                                     \
	ENTRY_POINT(uintptr_t, name, size_t a)                    \
	{                                                         \
		return fast_alloc(a, ENTRY_##name, kind, CALLER); \
	}

#define HOT_FREE(name, kind)                              \
	ENTRY_POINT(void, name, uintptr_t a, uintptr_t b) \
	{                                                 \
		fast_free(a, b, ENTRY_##name, kind);      \
	}

#include "agent/entry_points.h"
