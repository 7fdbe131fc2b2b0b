// SPDX-License-Identifier: GPL-2.0
/*
 * The writing side of the object map. An entry or span belongs to whoever
 * holds the block, so only new leaves need an atomic operation.
 */
#include "agent/log.h"
#include "agent/map.h"
#include "agent/memory.h"

#define DIRECTORY_BYTES (MEMPERF_NR_LEAVES * sizeof(uintptr_t))

struct leaf **directory;
unsigned long directory_mask;

/*
 * An allocator that maps each huge block at a new address would have leaves added
 * for ever. Past this many, such blocks are kept aside, where readers cannot find them.
 */
#define STRAYS_FROM_LEAVES 256

static struct object strays[64];
static size_t nr_strays; /* to search */

static uint32_t leaves[NR_LISTED_LEAVES]; /* indexes into the directory */
static uint32_t nr_leaves;		  /* may be more than are listed */
static bool has_stopped_growing;
static struct leaf *hidden_leaf; /* the directory's first */

bool map_init(void)
{
	directory = map_private(DIRECTORY_BYTES);
	directory_mask = MEMPERF_NR_LEAVES - 1;
	return directory;
}

static uint32_t nr_listed_leaves(void)
{
	uint32_t nr = READ_ONCE(nr_leaves);

	return nr < NR_LISTED_LEAVES ? nr : NR_LISTED_LEAVES;
}

/* To a new segment. A forked child has its parent's leaves. */
void map_publish(void)
{
	for (uint32_t i = 0; i < nr_listed_leaves(); i++)
		segment->leaves[i] = leaves[i];
	segment->nr_leaves = nr_leaves;
	segment->map_is_partial = has_stopped_growing;
}

size_t map_bytes(void)
{
	return DIRECTORY_BYTES + READ_ONCE(nr_leaves) * sizeof(struct leaf);
}

void map_stop_growing(void)
{
	WRITE_ONCE(has_stopped_growing, true);
	WRITE_ONCE(segment->map_is_partial, true);
}

/* Every address now leads to the directory's first entry, which is empty. */
void map_hide(void)
{
	hidden_leaf = __atomic_exchange_n(&directory[0], NULL, __ATOMIC_SEQ_CST);
	store_release(&directory_mask, 0);
}

void map_free(void)
{
	for (uint32_t i = 0; i < nr_listed_leaves(); i++) {
		struct leaf *leaf = leaves[i] ? directory[leaves[i]] : hidden_leaf;

		if (leaf)
			unmap(leaf, sizeof(*leaf));
	}
	unmap((char *)directory + PAGE_BYTES, DIRECTORY_BYTES - PAGE_BYTES);
}

static void list_leaf(uintptr_t address)
{
	uint32_t index = __atomic_fetch_add(&nr_leaves, 1, __ATOMIC_RELAXED);

	if (index < NR_LISTED_LEAVES)
		segment->leaves[index] = leaves[index] = memperf_leaf_index(address);
	__atomic_add_fetch(&segment->nr_leaves, 1, __ATOMIC_RELAXED);
}

static struct leaf *get_leaf(uintptr_t address)
{
	struct leaf *leaf = leaf_of(address);

	if (likely(leaf) || READ_ONCE(has_stopped_growing))
		return leaf;
	leaf = map_private(sizeof(*leaf));
	if (!leaf)
		map_stop_growing();
	else if (try_cmpxchg(&directory[memperf_leaf_index(address)], NULL, leaf))
		list_leaf(address);
	else
		unmap(leaf, sizeof(*leaf));
	return leaf_of(address);
}

static bool has_leaves(const struct object *object)
{
	return leaf_of(object->start) && leaf_of(object->start + object->size - 1);
}

static unsigned int level_of(size_t size)
{
	unsigned int level = MEMPERF_NR_LEVELS - 1;

	while (level && size <= 1UL << MEMPERF_CELL_SHIFT(level))
		level--;
	return level;
}

/* Points the cells of @object at it, or at nothing if @start is 0. */
static void write_spans(const struct object *object, uintptr_t start)
{
	unsigned int level = level_of(object->size);
	uintptr_t end = object->start + object->size, leaf_end;

	for (uintptr_t cell = first_cell(object->start, level); cell < end; cell = leaf_end) {
		struct leaf *leaf = start ? get_leaf(cell) : leaf_of(cell);

		if (!leaf)
			return;
		leaf_end = (cell | (MEMPERF_LEAF_BYTES - 1)) + 1;
		leaf_write_spans(leaf, cell, end < leaf_end ? end : leaf_end, level, start,
				 object->size << 16 | object->context);
	}
}

static struct object *find_stray(uintptr_t start)
{
	for (size_t i = 0; i < READ_ONCE(nr_strays); i++)
		if (load_acquire(&strays[i].start) == start)
			return &strays[i];
	return NULL;
}

static bool insert_stray(const struct object *object)
{
	if (object->size <= 1UL << MEMPERF_CELL_SHIFT(MEMPERF_NR_LEVELS - 1) ||
	    READ_ONCE(nr_leaves) < STRAYS_FROM_LEAVES)
		return false;
	WRITE_ONCE(nr_strays, ARRAY_SIZE(strays));
	for (size_t i = 0; i < ARRAY_SIZE(strays); i++) {
		if (!try_cmpxchg(&strays[i].start, 0, object->start))
			continue;
		strays[i].size = object->size;
		strays[i].context = object->context;
		strays[i].note.weight = 0;
		return true;
	}
	return false;
}

static struct object remove_stray(uintptr_t start)
{
	struct object *stray = find_stray(start), object = { .start = start };

	if (stray) {
		object = *stray;
		store_release(&stray->start, 0);
	}
	return object;
}

/* The leaf for @object's entry, or NULL if it is to have none. */
static struct leaf *find_place(const struct object *object)
{
	if (likely(has_leaves(object)))
		return leaf_of(object->start);
	/* The heap has grown. */
	make_room(0);
	return insert_stray(object) ? NULL : get_leaf(object->start);
}

/* Returns what has been at this address before, as thread->history has it. */
uint32_t map_insert(struct thread *thread, const struct object *object)
{
	struct leaf *leaf = find_place(object);
	struct object entered = *object;
	uint32_t history;
	uint16_t *entry;

	if (!leaf)
		return 0;
	entry = leaf_entry(leaf, object->start);
	history = *entry < MEMPERF_FIRST_CONTEXT ? thread->history[*entry] : CALL_REUSED;
	entered.context |= state_context(history);
	if (object->size > MEMPERF_SMALL_MAX)
		write_spans(&entered, object->start);
	WRITE_ONCE(*entry, entered.context);
	if (object->size <= MEMPERF_SMALL_MAX)
		log_add(thread, object->start, object->is_aligned ? LOG_ALIGNED : object->context);
	return history;
}

/* The size of the large block at @start, or 0 if there was no room to record it. */
static size_t span_size(uintptr_t start)
{
	for (unsigned int level = 0; level < MEMPERF_NR_LEVELS; level++) {
		uintptr_t cell = first_cell(start, level);
		const struct leaf *leaf = leaf_of(cell);
		const struct memperf_span *span;

		if (!leaf)
			continue;
		span = &leaf->map.spans[memperf_span_index(cell, level)];
		if (span->start == start)
			return span->size_context >> 16;
	}
	return 0;
}

struct object map_remove(struct thread *thread, uintptr_t start)
{
	struct object object = { .start = start };
	struct leaf *leaf = leaf_of(start);
	uint16_t *entry = leaf ? leaf_entry(leaf, start) : NULL;
	struct probe_note *note;

	if (!entry || *entry < MEMPERF_FIRST_CONTEXT)
		return remove_stray(start);
	object.context = *entry;
	WRITE_ONCE(*entry, contexts[object.context].freed_entry);

	object.size = contexts[object.context].size;
	if (object.size) {
		log_add(thread, start, free_event(thread, object.context));
	} else {
		object.size = span_size(start);
		write_spans(&object, 0);
	}
	note = object.size > PAGE_BYTES ? leaf_note(leaf, start) : NULL;
	if (note && note->weight) {
		object.note = *note;
		note->weight = 0;
	}
	return object;
}

struct probe_note *map_note(uintptr_t start)
{
	struct object *stray = find_stray(start);
	struct leaf *leaf = leaf_of(start);

	if (stray)
		return &stray->note;
	return leaf ? leaf_note(leaf, start) : NULL;
}
