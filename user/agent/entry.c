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
static __attribute__((noinline)) uintptr_t slow_alloc(uintptr_t a, uintptr_t b, size_t size,
						      enum entry_point entry, enum call_kind kind,
						      uintptr_t caller)
{
	return follow_alloc(&(struct request){ { a, b },
					       entry,
					       kind,
					       kind == CALL_REALLOC ? RESIZE_MOVES : RETURNS_BLOCK,
					       caller,
					       kind == CALL_REALLOC ? a : 0,
					       size });
}

static __attribute__((noinline)) void slow_free(uintptr_t block, uintptr_t b,
						enum entry_point entry, enum call_kind kind)
{
	follow_free(&(struct request){ { block, b }, entry, kind, .old_block = block });
}

static __always_inline uintptr_t next_alloc(enum entry_point entry, uintptr_t a, uintptr_t b)
{
	return ((uintptr_t(*)(uintptr_t, uintptr_t))next[entry])(a, b);
}

static __always_inline void next_free(enum entry_point entry, uintptr_t block, uintptr_t b)
{
	((void (*)(uintptr_t, uintptr_t))next[entry])(block, b);
}

/* The state for a small allocation, less its kind; 0 if its context is new or a probe is due. */
static __always_inline uint32_t known_call(struct thread *thread, uintptr_t caller, int64_t size)
{
	const struct cached_context *cached = cached_context(thread, context_key(caller, size));
	struct slot *slot = thread->slot;

	if (unlikely(cached->key != context_key(caller, size) || slot->probe_countdown < size))
		return 0;
	slot->probe_countdown -= size;
	slot->live_bytes += size;
	if (!cached->call)
		__builtin_unreachable();
	return cached->call | READ_ONCE(call_phase);
}

static __always_inline uintptr_t finish_alloc(struct thread *thread, struct slot *slot,
					      uintptr_t block, size_t size, uint32_t call)
{
	uint16_t *map = likely(block) ? map_entry(block) : NULL;

	if (unlikely(!map))
		return finish_small_alloc(block, call);
	slot->counts[state_type(call) | (*map != MEMPERF_ENTRY_UNUSED ? CALL_REUSED : 0)]++;
	map_stamp(thread, map, block, size);
	WRITE_ONCE(*map, state_context(call));
	leave_agent(slot, call);
	return block;
}

/* @a and @b are the call's arguments. As a realloc(), it has no old block. */
static __always_inline uintptr_t fast_alloc(uintptr_t a, uintptr_t b, size_t size,
					    enum entry_point entry, enum call_kind kind,
					    uintptr_t caller)
{
	struct thread *thread = self;
	struct slot *slot = thread->slot;
	size_t rounded = small_size(size);
	uintptr_t block;
	uint32_t call;

	if (unlikely(!slot))
		return slow_alloc(a, b, size, entry, kind, caller);
	/* Nested, as when operator new calls malloc(). */
	if (slot->state != STATE_PROGRAM)
		return next_alloc(entry, a, b);
	if (unlikely(size > MEMPERF_SMALL_MAX))
		return slow_alloc(a, b, size, entry, kind, caller);
	set_state(slot, STATE_AGENT);
	call = known_call(thread, caller, (int64_t)rounded);
	if (unlikely(!call)) {
		set_state(slot, STATE_PROGRAM);
		return slow_alloc(a, b, size, entry, kind, caller);
	}
	call |= call_type(kind == CALL_REALLOC ? CALL_MALLOC : kind, 0);

	enter_allocator(slot, call);
	block = next_alloc(entry, a, b);
	set_state(slot, STATE_AGENT);

	if (kind == CALL_CALLOC && block)
		bulk_of(slot, call)->zeroed += rounded;
	return finish_alloc(thread, slot, block, rounded, call);
}

/* From one small block to another. */
static __always_inline uintptr_t fast_realloc(uintptr_t old, size_t size, enum entry_point entry,
					      uintptr_t caller)
{
	struct thread *thread = self;
	struct slot *slot = thread->slot;
	size_t rounded = small_size(size), old_size;
	unsigned int id;
	uint16_t *map;
	uintptr_t block;
	uint32_t call;

	if (!old)
		return fast_alloc(old, size, size, entry, CALL_REALLOC, caller);
	if (unlikely(!slot || slot->state != STATE_PROGRAM || size - 1 >= MEMPERF_SMALL_MAX))
		return slow_alloc(old, size, size, entry, CALL_REALLOC, caller);
	set_state(slot, STATE_AGENT);
	map = map_entry(old);
	id = likely(map) ? *map : MEMPERF_ENTRY_UNUSED;
	old_size = segment->contexts[id].size;
	call = likely(map && old_size) ? known_call(thread, caller, (int64_t)rounded) : 0;
	if (unlikely(!call)) {
		set_state(slot, STATE_PROGRAM);
		return slow_alloc(old, size, size, entry, CALL_REALLOC, caller);
	}
	call |= call_type(CALL_REALLOC, 0);
	WRITE_ONCE(*map, MEMPERF_ENTRY_FREED);

	enter_allocator(slot, call);
	block = next_alloc(entry, old, size);
	set_state(slot, STATE_AGENT);

	if (unlikely(!block)) {
		WRITE_ONCE(*map, id);
		return finish_small_alloc(block, call);
	}
	slot->live_bytes -= (int64_t)old_size;
	bulk_of(slot, call)->moved += block == old ? 0 : old_size < rounded ? old_size : rounded;
	bulk_of(slot, call)->grown += rounded > old_size ? rounded - old_size : 0;
	return finish_alloc(thread, slot, block, rounded, call);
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

#define HOT_ALLOC(name, kind, size)                                        \
	ENTRY_POINT(uintptr_t, name, uintptr_t a, uintptr_t b)             \
	{                                                                  \
		return fast_alloc(a, b, size, ENTRY_##name, kind, CALLER); \
	}

#define HOT_RESIZE(name)                                         \
	ENTRY_POINT(uintptr_t, name, uintptr_t a, uintptr_t b)   \
	{                                                        \
		return fast_realloc(a, b, ENTRY_##name, CALLER); \
	}

#define HOT_FREE(name, kind)                              \
	ENTRY_POINT(void, name, uintptr_t a, uintptr_t b) \
	{                                                 \
		fast_free(a, b, ENTRY_##name, kind);      \
	}

#include "agent/entry_points.h"
