// SPDX-License-Identifier: GPL-2.0
/* Follows any call. entry.c has short cuts for the commonest. */
#include <unwind.h>

#include "agent/calls.h"
#include "agent/log.h"
#include "agent/new_code.h"
#include "agent/probe.h"

typedef uintptr_t (*any_function)(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);

/* The personality routine of every frame that calls the allocator. */
__attribute__((used, visibility("hidden"))) _Unwind_Reason_Code abandon_call(int version,
									     _Unwind_Action actions)
{
	(void)version;
	if (!(actions & _UA_CLEANUP_PHASE))
		return _URC_CONTINUE_UNWIND;
	in_untimed_call = false;
	if (self->slot)
		set_state(own_slot, STATE_PROGRAM);
	return _URC_CONTINUE_UNWIND;
}

static __always_inline uintptr_t call_next(const struct request *request)
{
	const uintptr_t *args = request->args;

	return ((any_function)next[request->entry])(args[0], args[1], args[2], args[3], args[4],
						    args[5]);
}

/* The thread, now marked as in the agent; NULL if the call is nested or it has no slot. */
static struct thread *enter_agent(size_t size)
{
	struct thread *thread = likely(self->slot) ? self : thread_attach(size);

	if (!thread || own_slot->state != STATE_PROGRAM)
		return NULL;
	set_state(own_slot, STATE_AGENT);
	log_renew(thread, load_acquire(&directory_mask));
	return thread;
}

static struct object forget_block(struct thread *thread, uintptr_t block)
{
	struct object object = map_remove(thread, block);

	own_slot->live_bytes -= (int64_t)object.size;
	if (unlikely(object.note.weight))
		probe_freeing(thread, &object);
	return object;
}

static bool remember_block(struct thread *thread, const struct object *object)
{
	own_slot->live_bytes += (int64_t)object->size;
	return map_insert(thread, object) & CALL_REUSED;
}

static uint32_t freeing_call(const struct thread *thread, const struct object *object,
			     enum call_kind kind)
{
	if (object->context)
		return free_call(thread, object->context) | call_type(kind, 0);
	return call_type(kind, SIZE_CLASS_UNKNOWN) | call_phase;
}

static uintptr_t new_block(const struct request *request, uintptr_t result)
{
	switch (request->outcome) {
	case STORES_BLOCK:
		return (int)result ? 0 : *(uintptr_t *)request->args[0];
	case RESIZE_RETURNS_SIZE:
		return result >= request->size ? request->old_block : 0;
	default:
		return result;
	}
}

static void count_call(struct slot *slot, uint32_t call)
{
	slot->counts[state_type(call)]++;
}

static void count_bulk(struct slot *slot, uint32_t call, const struct object *old,
		       const struct object *new)
{
	struct bulk_bytes *bulk = bulk_of(slot, call);

	if (call_type_kind(state_type(call)) == CALL_CALLOC)
		bulk->zeroed += new->size;
	if (!old->context)
		return;
	if (new->start != old->start)
		bulk->moved += old->size < new->size ? old->size : new->size;
	if (new->size > old->size)
		bulk->grown += new->size - old->size;
}

static void note_alignment(size_t size)
{
	uint32_t bit = 1U << size_class_of(size);

	if (!(READ_ONCE(segment->aligned_classes) & bit))
		__atomic_or_fetch(&segment->aligned_classes, bit, __ATOMIC_RELAXED);
}

/* Probes go by the byte, so a larger block stands for fewer. */
static void sample_size(const struct object *object, double weight)
{
	struct context_totals *totals = totals_of(segment, object->context);

	totals->nr_sized_calls += weight;
	totals->sized_bytes += weight * (double)object->size;
}

/* realloc() returned no block: it either freed the old one or left it alone. */
static void settle_failed_resize(struct thread *thread, const struct request *request,
				 const struct object *old)
{
	if (!request->size || request->outcome == RESIZE_CONSUMES)
		count_call(own_slot, freeing_call(thread, old, CALL_FREE));
	else if (old->context)
		remember_block(thread, old);
}

/* For a nested call, and for a thread with no slot, whose blocks stay out of the map. */
static __always_inline uintptr_t pass_on(const struct request *request)
{
	enum call_kind kind =
		request->kind == CALL_REALLOC && !request->old_block ? CALL_MALLOC : request->kind;
	uintptr_t result;

	if (self->slot || in_untimed_call || !segment)
		return call_next(request);
	if (unlikely(request->size >= ROOM_CHECK_BYTES))
		make_room(request->size);
	WRITE_ONCE(in_untimed_call, true);
	result = call_next(request);
	WRITE_ONCE(in_untimed_call, false);
	if (!call_allocates(kind))
		process_count_untimed(call_type(kind, SIZE_CLASS_UNKNOWN), 0);
	else if (new_block(request, result))
		process_count_untimed(call_type(kind, size_class_of(request->size)), request->size);
	else if (request->old_block && (!request->size || request->outcome == RESIZE_CONSUMES))
		process_count_untimed(call_type(CALL_FREE, SIZE_CLASS_UNKNOWN), 0);
	return result;
}

/* Out of line, so that its frame is not on the stack while a thread attaches. */
static __calls_allocator __attribute__((noinline)) uintptr_t follow(struct thread *thread,
								    const struct request *request)
{
	/* realloc(NULL, n) is malloc(n). */
	enum call_kind kind =
		request->kind == CALL_REALLOC && !request->old_block ? CALL_MALLOC : request->kind;
	/* A block of no bytes still takes up an address. */
	size_t size = request->size ?: 1;
	struct cached_context *cached = context_for(thread, request->caller, size);
	uint32_t call = cached->call | call_type(kind, 0) | call_phase;
	struct object new = { .size = counted_size(size),
			      .context = state_context(call),
			      .is_aligned = request->is_aligned };
	struct slot *slot = own_slot;
	struct object old = { 0 };
	struct probe probe;
	uintptr_t result;

	if (unlikely(size >= ROOM_CHECK_BYTES))
		make_room(size);
	if (request->is_aligned)
		note_alignment(size);
	if (request->old_block)
		old = forget_block(thread, request->old_block);
	probe = probe_before_call(thread, new.size);

	enter_allocator(slot, call);
	result = call_next(request);
	set_state(slot, STATE_AGENT);

	probe_after_call(thread, &probe);
	new.start = new_block(request, result);
	if (new.start) {
		bool reused = remember_block(thread, &new);

		count_call(slot, call | (reused ? CALL_REUSED : 0));
		cached->nr_calls++;
		count_bulk(slot, call, &old, &new);
		if (probe.weight || !totals_of(segment, new.context)->nr_sized_calls)
			sample_size(&new, probe.weight ?: 1);
		if (probe.weight)
			probe_allocated(thread, &probe, &new, reused);
	} else if (request->old_block) {
		settle_failed_resize(thread, request, &old);
	}
	/* The loader's calls stay off the fast path, for new_code_check(). */
	if (unlikely(is_loader(request->caller)))
		cached->key = 0;
	leave_agent(slot, call);
	return result;
}

__calls_allocator uintptr_t follow_alloc(const struct request *request)
{
	struct thread *thread;

	if (unlikely(is_loader(request->caller)))
		new_code_check();
	/* While the agent looks for the allocator, a sanitizer may call malloc() and calloc(). */
	if (!next_resolve())
		return request->old_block ? 0 : (uintptr_t)bootstrap_alloc(request->size);
	thread = enter_agent(request->size);
	return thread ? follow(thread, request) : pass_on(request);
}

/* For a call that leaves no new block. */
static __always_inline uintptr_t finish_call(const struct request *request, uint32_t call)
{
	struct slot *slot = own_slot;
	uintptr_t result;

	count_call(slot, call);
	enter_allocator(slot, call);
	result = call_next(request);
	set_state(slot, STATE_AGENT);
	leave_agent(slot, call);
	return result;
}

__calls_allocator void follow_free(const struct request *request)
{
	struct thread *thread;
	struct object object;

	if (bootstrap_owns(request->old_block) || !next_resolve())
		return;
	/* Exiting threads free NULL, and must not be given a slot for it. */
	if (!request->old_block) {
		call_next(request);
		return;
	}
	thread = enter_agent(0);
	if (!thread) {
		pass_on(request);
		return;
	}
	object = forget_block(thread, request->old_block);
	finish_call(request, freeing_call(thread, &object, request->kind));
}

__calls_allocator uintptr_t follow_upkeep(const struct request *request)
{
	next_resolve();
	if (request->entry == ENTRY_mallopt)
		image_note_mallopt((int)request->args[0], (int)request->args[1]);
	if (!enter_agent(0))
		return pass_on(request);
	return finish_call(request, call_type(CALL_UPKEEP, SIZE_CLASS_UNKNOWN) | call_phase);
}

/* Ends a short cut whose stack is wanted. It passes @result on, so that it can be jumped to. */
uintptr_t leave_with_stack(uintptr_t result, struct slot *slot, uint32_t call)
{
	set_state(slot, STATE_AGENT);
	leave_agent(slot, call);
	return result;
}

/* Ends a short cut whose allocation failed, needs a new leaf or lies at the edge of one. */
uintptr_t finish_odd_alloc(uintptr_t block, uint32_t call, size_t medium_size)
{
	struct object object = { .start = block,
				 .size = medium_size ?: contexts[state_context(call)].size,
				 .context = state_context(call) };
	struct slot *slot = own_slot;

	if (block)
		slot->counts[state_type(call | map_insert(self, &object))]++;
	else
		slot->live_bytes -= (int64_t)object.size;
	leave_agent(slot, call);
	return block;
}
