// SPDX-License-Identifier: GPL-2.0
/*
 * Numbers the contexts: (thread, caller, size). As the table fills, new ones
 * go without a caller, and at last without a thread.
 */
#include <string.h>

#include "agent/agent.h"
#include "agent/memory.h"

#define INDEX_BITS 16 /* never more than half full */
#define NR_MARKS (MEMPERF_FIRST_CONTEXT - MEMPERF_FIRST_THREAD_MARK)

/* Private, so that a forked child inherits them with the blocks that name them. */
struct memperf_context *contexts;
static uint32_t nr_contexts = MEMPERF_FIRST_CONTEXT;
static uint16_t *buckets;
static bool is_mark_taken[NR_MARKS];

bool contexts_init(void)
{
	contexts = map_private(MEMPERF_NR_CONTEXTS * sizeof(*contexts) +
			       (sizeof(*buckets) << INDEX_BITS));
	if (contexts)
		buckets = (uint16_t *)(contexts + MEMPERF_NR_CONTEXTS);
	return contexts;
}

/* Copies the contexts from @first to before @end into the segment. */
static void publish(uint32_t first, uint32_t end)
{
	uint32_t nr;

	for (uint32_t id = first; id < end; id++)
		segment->contexts[id] = contexts[id];
	do
		nr = READ_ONCE(segment->nr_contexts);
	while (nr < end && !try_cmpxchg(&segment->nr_contexts, nr, end));
}

/* To a new segment. */
void contexts_publish(void)
{
	publish(MEMPERF_FIRST_CONTEXT, nr_contexts);
}

/* No two live threads have the same, and the one that has been free for longest comes next. */
uint8_t mark_take(void)
{
	static unsigned int nr_tries;

	for (int i = 0; i < NR_MARKS; i++) {
		unsigned int next = __atomic_fetch_add(&nr_tries, 1, __ATOMIC_RELAXED) % NR_MARKS;

		if (try_cmpxchg(&is_mark_taken[next], false, true))
			return MEMPERF_FIRST_THREAD_MARK + next;
	}
	return MEMPERF_ENTRY_FREED;
}

void mark_release(uint8_t mark)
{
	if (mark >= MEMPERF_FIRST_THREAD_MARK)
		store_release(&is_mark_taken[mark - MEMPERF_FIRST_THREAD_MARK], false);
}

/* A new mapping is empty already, and its cache is left untouched. */
void contexts_start_thread(struct thread *thread)
{
	if (thread->history[MEMPERF_ENTRY_FREED])
		memset(thread->cache, 0, sizeof(thread->cache));
	for (unsigned int entry = MEMPERF_ENTRY_PASSED_ON; entry < MEMPERF_FIRST_CONTEXT; entry++)
		thread->history[entry] = CALL_REUSED | STATE_INHERITED;
	thread->history[MEMPERF_ENTRY_FREED] = thread->history[thread->mark] = CALL_REUSED;
}

static bool same_context(const struct memperf_context *a, const struct memperf_context *b)
{
	return a->caller == b->caller && a->tid == b->tid && a->size == b->size &&
	       a->size_class == b->size_class && a->freed_entry == b->freed_entry;
}

/* Returns the context's number, or 0 if it is new and would not be below @limit. */
static unsigned int find_or_add(const struct memperf_context *context, unsigned int limit)
{
	uint64_t key = context_key(context->caller, context->size) + context->size_class;
	size_t bucket =
		(key ^ (uint64_t)context->tid << 40) * 0x9e3779b97f4a7c15ULL >> (64 - INDEX_BITS);
	unsigned int id, found;

	for (; (found = load_acquire(&buckets[bucket])); bucket = (bucket + 1) % (1 << INDEX_BITS))
		if (same_context(&contexts[found], context))
			return found;

	do {
		id = READ_ONCE(nr_contexts);
		if (id >= limit - 1)
			return 0;
	} while (!try_cmpxchg(&nr_contexts, id, id + 2));

	contexts[id] = contexts[id + MEMPERF_CONTEXT_INHERITED] = *context;
	contexts[id + MEMPERF_CONTEXT_INHERITED].freed_entry = MEMPERF_ENTRY_PASSED_ON;
	publish(id, id + 2);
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
	context.freed_entry = MEMPERF_ENTRY_FREED;
	return find_or_add(&context, MEMPERF_NR_CONTEXTS);
}

static void flush(struct cached_context *cached)
{
	if (!cached->nr_calls)
		return;
	__atomic_add_fetch(&totals_of(segment, state_context(cached->call))->nr_calls,
			   cached->nr_calls, __ATOMIC_RELAXED);
	cached->nr_calls = 0;
}

/* Publishes the counts of the next @nr entries. Doing so at each call would share lines. */
void contexts_flush(struct thread *thread, unsigned int nr)
{
	while (nr--)
		flush(&thread->cache[thread->next_flushed++ % CONTEXT_CACHE_SIZE]);
}

/* Its call is the state for allocating @size bytes from @caller, less the kind and the phase. */
struct cached_context *context_for(struct thread *thread, uintptr_t caller, size_t size)
{
	uint64_t key = context_key(caller, size);
	struct cached_context *cached = cached_context(thread, key);
	unsigned int id;

	if (cached->key == key)
		return cached;
	flush(cached);
	id = context_id((struct memperf_context){
		.caller = caller,
		.tid = thread->owner,
		.size = size <= MEMPERF_SMALL_MAX ? small_size(size) : 0,
		.size_class = size_class_of(size),
		.freed_entry = thread->mark,
	});
	cached->call = id << 16 | call_type(CALL_MALLOC, size_class_of(size));
	cached->key = key;
	return cached;
}
