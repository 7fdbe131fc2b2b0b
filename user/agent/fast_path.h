/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Short cuts for the commonest calls, for entry.c alone. Those for small blocks
 * are inlined into each entry point. Any that meets something unusual leaves the
 * whole call to calls.c. Throughout, @a and @b are the call's arguments.
 */
#ifndef AGENT_FAST_PATH_H
#define AGENT_FAST_PATH_H

#include "agent/calls.h"
#include "agent/log.h"

/* Medium blocks are those past MEMPERF_SMALL_MAX whose spans are of the lowest level. */
#define MEDIUM_MAX (1UL << MEMPERF_CELL_SHIFT(1))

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
					       size,
					       false });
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

/* Counts an allocation of @bytes, unless its context is new, the log full or a probe due. */
static __always_inline bool begin_alloc(struct thread *thread, struct slot *slot, uint64_t key,
					size_t bytes, uint32_t *call)
{
	struct cached_context *cached = cached_context(thread, key);

	if (unlikely(cached->key != key || log_is_full(thread)))
		return false;
	slot->probe_countdown -= (int64_t)bytes;
	if (unlikely(slot->probe_countdown < 0)) {
		barrier();
		slot->probe_countdown += (int64_t)bytes;
		return false;
	}
	slot->live_bytes += (int64_t)bytes;
	cached->nr_calls++;
	*call |= cached->call | call_phase;
	return true;
}

static __always_inline uintptr_t call_alloc(struct slot *slot, uint32_t call,
					    enum entry_point entry, uintptr_t a, uintptr_t b)
{
	uintptr_t block;

	enter_allocator(slot, call);
	block = next_alloc(entry, a, b);
	set_state(slot, STATE_AGENT);
	return block;
}

/* Returns the block's context. A block whose free went unseen leaves an entry that says nothing. */
static __always_inline uint16_t count_block(const struct thread *thread, struct slot *slot,
					    const uint16_t *entry, uint32_t call)
{
	call |= thread->history[(uint8_t)*entry];
	slot->counts[state_type(call)]++;
	return state_context(call);
}

static __always_inline uintptr_t finish_small_alloc(struct thread *thread, struct slot *slot,
						    uintptr_t block, uint32_t call)
{
	struct leaf *leaf = leaf_of(block);
	uint16_t *entry, context;

	if (unlikely(!leaf || !block))
		return finish_odd_alloc(block, call, 0);
	entry = leaf_entry(leaf, block);
	context = count_block(thread, slot, entry, call);
	WRITE_ONCE(*entry, context);
	log_add(thread, block, context);
	if (unlikely(slot->wanted == call))
		return leave_with_stack(block, slot, call);
	set_state(slot, STATE_PROGRAM);
	return block;
}

static inline bool within_one_leaf(uintptr_t block, size_t size)
{
	return (block ^ (block + size)) < MEMPERF_LEAF_BYTES;
}

/* The thread has a slot, and is not inside a call. */
static __calls_allocator __attribute__((noinline)) uintptr_t
medium_alloc(uintptr_t a, uintptr_t b, size_t size, enum entry_point entry, enum call_kind kind,
	     uintptr_t caller)
{
	uint32_t call = call_type(kind == CALL_REALLOC ? CALL_MALLOC : kind, 0);
	struct thread *thread = self;
	struct slot *slot = own_slot;
	struct leaf *leaf;
	uint16_t context;
	uintptr_t block;

	set_state(slot, STATE_AGENT);
	if (size <= MEMPERF_SMALL_MAX || size > MEDIUM_MAX ||
	    !begin_alloc(thread, slot, context_key(caller, size), size, &call)) {
		set_state(slot, STATE_PROGRAM);
		return slow_alloc(a, b, size, entry, kind, caller);
	}
	block = call_alloc(slot, call, entry, a, b);
	if (kind == CALL_CALLOC && block)
		bulk_of(slot, call)->zeroed += size;
	leaf = leaf_of(block);
	if (unlikely(!block || !leaf || !within_one_leaf(block, size)))
		return finish_odd_alloc(block, call, size);
	context = count_block(thread, slot, leaf_entry(leaf, block), call);
	leaf_write_spans(leaf, first_cell(block, 0), block + size, 0, block, size << 16 | context);
	WRITE_ONCE(*leaf_entry(leaf, block), context);
	leave_agent(slot, call);
	return block;
}

/* As a realloc(), it has no old block. */
static __always_inline uintptr_t small_alloc(uintptr_t a, uintptr_t b, size_t size,
					     enum entry_point entry, enum call_kind kind,
					     uintptr_t caller)
{
	uint32_t call = call_type(kind == CALL_REALLOC ? CALL_MALLOC : kind, 0);
	struct thread *thread = self;
	struct slot *slot = thread->slot;
	uintptr_t block;

	if (unlikely(!slot))
		return slow_alloc(a, b, size, entry, kind, caller);
	/* Nested, as when operator new calls malloc(). */
	if (slot->state != STATE_PROGRAM)
		return next_alloc(entry, a, b);
	if (unlikely(size > MEMPERF_SMALL_MAX))
		return medium_alloc(a, b, size, entry, kind, caller);
	set_state(slot, STATE_AGENT);
	if (!begin_alloc(thread, slot, context_key(caller, size), small_size(size), &call)) {
		set_state(slot, STATE_PROGRAM);
		return slow_alloc(a, b, size, entry, kind, caller);
	}
	block = call_alloc(slot, call, entry, a, b);
	if (kind == CALL_CALLOC && block)
		bulk_of(slot, call)->zeroed += small_size(size);
	return finish_small_alloc(thread, slot, block, call);
}

/* From one small block to another. */
static __always_inline uintptr_t small_realloc(uintptr_t old, size_t size, enum entry_point entry,
					       uintptr_t caller)
{
	uint32_t call = call_type(CALL_REALLOC, 0);
	struct thread *thread = self;
	struct slot *slot = thread->slot;
	size_t rounded = small_size(size), old_size;
	struct leaf *leaf;
	uintptr_t block;
	unsigned int id;

	if (!old)
		return small_alloc(old, size, size, entry, CALL_REALLOC, caller);
	if (unlikely(!slot || slot->state != STATE_PROGRAM || size - 1 >= MEMPERF_SMALL_MAX))
		return slow_alloc(old, size, size, entry, CALL_REALLOC, caller);
	set_state(slot, STATE_AGENT);
	leaf = leaf_of(old);
	id = likely(leaf) ? *leaf_entry(leaf, old) : MEMPERF_ENTRY_UNUSED;
	old_size = contexts[id].size;
	if (unlikely(!leaf || !old_size) ||
	    !begin_alloc(thread, slot, context_key(caller, size), rounded, &call)) {
		set_state(slot, STATE_PROGRAM);
		return slow_alloc(old, size, size, entry, CALL_REALLOC, caller);
	}
	WRITE_ONCE(*leaf_entry(leaf, old), contexts[id].freed_entry);
	log_add(thread, old, free_event(thread, id));
	block = call_alloc(slot, call, entry, old, size);
	if (unlikely(!block)) {
		/* The map may have been given back during the call. */
		leaf = leaf_of(old);
		if (leaf) {
			WRITE_ONCE(*leaf_entry(leaf, old), id);
			log_add(thread, old, id);
		}
		return finish_odd_alloc(block, call, 0);
	}
	slot->live_bytes -= (int64_t)old_size;
	bulk_of(slot, call)->moved += block == old ? 0 : old_size < rounded ? old_size : rounded;
	bulk_of(slot, call)->grown += rounded > old_size ? rounded - old_size : 0;
	return finish_small_alloc(thread, slot, block, call);
}

/* The block of @size bytes has no spans, or they have been cleared. */
static __always_inline void finish_free(const struct thread *thread, struct slot *slot,
					uint16_t *map, size_t size, uintptr_t block, uintptr_t b,
					enum entry_point entry, enum call_kind kind)
{
	unsigned int id = *map;
	uint32_t call = free_call(thread, id) | call_type(kind, 0);

	WRITE_ONCE(*map, contexts[id].freed_entry);
	slot->live_bytes -= (int64_t)size;
	slot->counts[state_type(call)]++;
	enter_allocator(slot, call);
	next_free(entry, block, b);
	/* Nothing but this test is left, so the state does not go through STATE_AGENT. */
	if (unlikely(slot->wanted == call))
		leave_with_stack(0, slot, call);
	else
		set_state(slot, STATE_PROGRAM);
}

/* The size of the block at @start, if it is a medium one that no probe waits for; otherwise 0. */
static inline size_t plain_medium_size(struct leaf *leaf, uintptr_t start)
{
	const struct memperf_span *span =
		&leaf->map.spans[memperf_span_index(first_cell(start, 0), 0)];
	size_t size = span->size_context >> 16;

	if (*leaf_entry(leaf, start) < MEMPERF_FIRST_CONTEXT || span->start != start ||
	    size > MEDIUM_MAX || !within_one_leaf(start, size))
		return 0;
	return size > PAGE_BYTES && leaf_note(leaf, start)->weight ? 0 : size;
}

/* The thread is in STATE_AGENT. */
static __calls_allocator __attribute__((noinline)) void
medium_free(uintptr_t block, uintptr_t b, enum entry_point entry, enum call_kind kind)
{
	struct leaf *leaf = leaf_of(block);
	size_t size = leaf ? plain_medium_size(leaf, block) : 0;

	if (!size) {
		set_state(own_slot, STATE_PROGRAM);
		return slow_free(block, b, entry, kind);
	}
	leaf_write_spans(leaf, first_cell(block, 0), block + size, 0, 0, 0);
	finish_free(self, own_slot, leaf_entry(leaf, block), size, block, b, entry, kind);
}

static __always_inline void small_free(uintptr_t block, uintptr_t b, enum entry_point entry,
				       enum call_kind kind)
{
	struct thread *thread = self;
	struct slot *slot = thread->slot;
	struct leaf *leaf;
	uint16_t *map;
	size_t size;

	if (unlikely(!slot))
		return slow_free(block, b, entry, kind);
	/* Interpreters free NULL all the time. */
	if (slot->state != STATE_PROGRAM || !block)
		return next_free(entry, block, b);
	set_state(slot, STATE_AGENT);
	leaf = leaf_of(block);
	if (unlikely(!leaf))
		return medium_free(block, b, entry, kind);
	map = leaf_entry(leaf, block);
	/* Entries that name no block have empty contexts. */
	size = contexts[*map].size;
	if (unlikely(!size || log_is_full(thread)))
		return medium_free(block, b, entry, kind);
	log_add(thread, block, free_event(thread, *map));
	finish_free(thread, slot, map, size, block, b, entry, kind);
}

#endif
