// SPDX-License-Identifier: GPL-2.0
/*
 * Numbers the contexts: (thread, caller, size). As the table fills, new ones
 * go without a caller, and at last without a thread.
 */
#include "agent/agent.h"

#define INDEX_BITS 17 /* never more than half full */
#define CONTEXTS_WITH_CALLERS (MEMPERF_NR_CONTEXTS * 3 / 4)
/* Leaves one for each size, with room for threads that race to add the same one. */
#define CONTEXTS_WITH_THREADS (MEMPERF_NR_CONTEXTS - 1024)

static uint16_t *buckets;

bool contexts_init(void)
{
	buckets = map_private(sizeof(*buckets) << INDEX_BITS);
	return buckets;
}

static bool same_context(const struct memperf_context *a, const struct memperf_context *b)
{
	return a->caller == b->caller && a->tid == b->tid && a->size == b->size &&
	       a->size_class == b->size_class;
}

/* Returns the context's number, or 0 if it is new and would not be below @limit. */
static unsigned int find_or_add(const struct memperf_context *context, unsigned int limit)
{
	uint64_t key = context_key(context->caller, context->size) + context->size_class;
	size_t bucket = hash_bits(key ^ (uint64_t)context->tid << 40, INDEX_BITS);
	unsigned int id, found;

	for (; (found = load_acquire(&buckets[bucket])); bucket = (bucket + 1) % (1 << INDEX_BITS))
		if (same_context(&segment->contexts[found], context))
			return found;

	do {
		id = READ_ONCE(segment->nr_contexts);
		if (id >= limit)
			return 0;
	} while (!try_cmpxchg(&segment->nr_contexts, id, id + 1));

	segment->contexts[id] = *context;
	while (!try_cmpxchg(&buckets[bucket], 0, id))
		bucket = (bucket + 1) % (1 << INDEX_BITS);
	return id;
}

static unsigned int context_id(struct memperf_context context)
{
	unsigned int id = find_or_add(&context, CONTEXTS_WITH_CALLERS);

	if (id)
		return id;
	context.caller = 0;
	id = find_or_add(&context, CONTEXTS_WITH_THREADS);
	if (id)
		return id;
	context.tid = 0;
	return find_or_add(&context, MEMPERF_NR_CONTEXTS);
}

/* The state for allocating @size bytes from @caller, less its kind and phase. */
uint32_t context_call(struct thread *thread, uintptr_t caller, size_t size)
{
	bool small = size <= MEMPERF_SMALL_MAX;
	unsigned int size_class = size_class_of(size);
	uint64_t key =
		context_key(caller, small ? small_size(size) : MEMPERF_SMALL_MAX + size_class);
	struct cached_context *cached = cached_context(thread, key);

	if (cached->key != key) {
		unsigned int id = context_id((struct memperf_context){
			.caller = caller,
			.tid = thread->owner,
			.size = small ? small_size(size) : 0,
			.size_class = size_class,
		});

		cached->call = id << 16 | call_type(CALL_MALLOC, size_class);
		cached->key = key;
	}
	return cached->call;
}
