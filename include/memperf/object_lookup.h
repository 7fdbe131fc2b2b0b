/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Find the live object at an address, in another process's object map.
 *
 * Shared by the module and the recorder. Whatever the map holds, a look-up makes
 * a bounded number of reads, and an object that it returns holds the address
 * and has a context in range. Memory that cannot be read counts as zeros, which
 * is what the map's untouched pages hold.
 */
#ifndef MEMPERF_OBJECT_LOOKUP_H
#define MEMPERF_OBJECT_LOOKUP_H

#ifdef __KERNEL__
#include <linux/stddef.h>
#include <linux/string.h>
#else
#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#endif

#include <memperf/object_map.h>

#define MEMPERF_READ_PAGE 4096
#define MEMPERF_SCAN_ENTRIES (MEMPERF_SMALL_MAX >> MEMPERF_ENTRY_SHIFT)

struct memperf_object {
	__u64 start;
	__u64 size;
	__u64 caller;
	__u32 tid;
	__u32 context;
};

/* What a look-up leaves for the next one in the same process image. Starts as zeros. */
struct memperf_map_memo {
	__u64 leaf_index;
	__u64 leaf;	    /* 0: none */
	__u64 span_address; /* where @object was found; 0: none */
	struct memperf_object object;
};

struct memperf_map {
	/* Copy from the target. The bytes lie in one page, at an address that may be wild. */
	bool (*read)(void *target, void *to, __u64 from, size_t len);
	void *target;
	struct memperf_map_root root;
	struct memperf_map_memo *memo;
};

static inline void memperf_map_read(const struct memperf_map *map, void *to, __u64 from, size_t len)
{
	while (len) {
		size_t room = MEMPERF_READ_PAGE - from % MEMPERF_READ_PAGE;
		size_t piece = len < room ? len : room;

		if (!map->read(map->target, to, from, piece))
			memset(to, 0, piece);
		to = (char *)to + piece;
		from += piece;
		len -= piece;
	}
}

/* Where the leaf that describes @addr is, or 0. Leaves never move. */
static inline __u64 memperf_map_leaf(const struct memperf_map *map, __u64 addr)
{
	struct memperf_map_memo *memo = map->memo;
	__u64 index = memperf_leaf_index(addr);

	if (addr >> MEMPERF_ADDRESS_BITS)
		return 0;
	if (!memo->leaf || memo->leaf_index != index) {
		memperf_map_read(map, &memo->leaf, map->root.directory + index * sizeof(__u64),
				 sizeof(__u64));
		memo->leaf_index = index;
	}
	return memo->leaf;
}

/* Read @nr entries, 16 bytes of heap apart and in one leaf, from the one for @addr on. */
static inline bool memperf_map_entries(const struct memperf_map *map, __u64 addr, __u16 *entries,
				       unsigned int nr)
{
	__u64 index = (addr >> 3 & 1) * MEMPERF_NR_ENTRIES + memperf_entry_index(addr);
	__u64 leaf = memperf_map_leaf(map, addr);

	if (!leaf)
		return false;
	memperf_map_read(map, entries,
			 leaf + offsetof(struct memperf_leaf, entries) + index * sizeof(*entries),
			 nr * sizeof(*entries));
	return true;
}

/* Fill in what the context says; its size is 0 unless the object is small. */
static inline void memperf_map_describe(const struct memperf_map *map, __u64 start, __u16 id,
					struct memperf_object *object)
{
	struct memperf_context context;

	memperf_map_read(map, &context, map->root.contexts + id * sizeof(context), sizeof(context));
	object->start = start;
	object->size = context.size <= MEMPERF_SMALL_MAX ? context.size : 0;
	object->caller = context.caller;
	object->tid = context.tid;
	object->context = id;
}

static inline bool memperf_object_holds(const struct memperf_object *object, __u64 addr)
{
	return addr - object->start < object->size;
}

/* Objects do not overlap, so only the nearest one that starts below @addr can hold it. */
static inline bool memperf_find_aligned(const struct memperf_map *map, __u64 addr,
					struct memperf_object *object)
{
	__u64 end = (addr >> MEMPERF_ENTRY_SHIFT) + 1;
	__u64 left = end < MEMPERF_SCAN_ENTRIES ? end : MEMPERF_SCAN_ENTRIES;
	__u16 entries[MEMPERF_SCAN_ENTRIES];

	while (left) {
		__u64 in_leaf = (end - 1) % MEMPERF_NR_ENTRIES + 1;
		unsigned int nr = left < in_leaf ? left : in_leaf;

		end -= nr;
		left -= nr;
		if (!memperf_map_entries(map, end << MEMPERF_ENTRY_SHIFT, entries, nr))
			continue;
		while (nr--) {
			if (entries[nr] < MEMPERF_FIRST_CONTEXT)
				continue;
			memperf_map_describe(map, (end + nr) << MEMPERF_ENTRY_SHIFT, entries[nr],
					     object);
			return memperf_object_holds(object, addr);
		}
	}
	return false;
}

/* An 8-byte object at an odd multiple of 8. */
static inline bool memperf_find_odd(const struct memperf_map *map, __u64 addr,
				    struct memperf_object *object)
{
	__u16 entry;

	if (!(addr & 8) || !memperf_map_entries(map, addr, &entry, 1) ||
	    entry < MEMPERF_FIRST_CONTEXT)
		return false;
	memperf_map_describe(map, addr & ~7ULL, entry, object);
	return memperf_object_holds(object, addr);
}

/*
 * memperf_object_recall() - is @addr in the large object found last, and is that still live?
 *
 * One read, and no use of the root: runs of samples in one buffer are common.
 */
static inline bool memperf_object_recall(const struct memperf_map *map, __u64 addr,
					 struct memperf_object *object)
{
	const struct memperf_map_memo *memo = map->memo;
	struct memperf_span span;

	if (!memo->span_address || !memperf_object_holds(&memo->object, addr))
		return false;
	memperf_map_read(map, &span, memo->span_address, sizeof(span));
	*object = memo->object;
	return span.start == object->start &&
	       span.size_context == (object->size << 16 | object->context);
}

static inline bool memperf_try_span(const struct memperf_map *map, __u64 addr,
				    const struct memperf_span *span, __u64 span_address,
				    struct memperf_object *object)
{
	struct memperf_map_memo *memo = map->memo;
	__u64 size = span->size_context >> 16;
	__u16 id = span->size_context & 0xffff;

	if (!span->start || addr < span->start || addr - span->start >= size)
		return false;
	if (id < MEMPERF_FIRST_CONTEXT || span->start + size > 1ULL << MEMPERF_ADDRESS_BITS)
		return false;
	memperf_map_describe(map, span->start, id, &memo->object);
	memo->object.size = size;
	memo->span_address = span_address;

	/* Read it again: the two words may have belonged to different objects. */
	return memperf_object_recall(map, addr, object);
}

/* Try the spans of @nr cells (1 or 2) of one leaf, from the one that holds @cell on. */
static inline bool memperf_try_cells(const struct memperf_map *map, __u64 addr, __u64 cell,
				     unsigned int level, unsigned int nr,
				     struct memperf_object *object)
{
	__u64 from = memperf_map_leaf(map, cell);
	struct memperf_span spans[2];

	if (!from)
		return false;
	from += offsetof(struct memperf_leaf, spans) +
		memperf_span_index(cell, level) * sizeof(*spans);
	memperf_map_read(map, spans, from, nr * sizeof(*spans));
	for (unsigned int i = 0; i < nr; i++)
		if (memperf_try_span(map, addr, &spans[i], from + i * sizeof(*spans), object))
			return true;
	return false;
}

static inline bool memperf_find_large(const struct memperf_map *map, __u64 addr,
				      struct memperf_object *object)
{
	for (unsigned int level = 0; level < MEMPERF_NR_LEVELS; level++) {
		__u64 next = addr + (1ULL << MEMPERF_CELL_SHIFT(level));
		bool same_leaf = memperf_leaf_index(next) == memperf_leaf_index(addr);

		if (memperf_try_cells(map, addr, addr, level, same_leaf ? 2 : 1, object))
			return true;
		if (!same_leaf && memperf_try_cells(map, addr, next, level, 1, object))
			return true;
	}
	return false;
}

/* memperf_object_lookup() - find the live object that holds @addr; if none, @object is junk. */
static inline bool memperf_object_lookup(const struct memperf_map *map, __u64 addr,
					 struct memperf_object *object)
{
	if (addr >> MEMPERF_ADDRESS_BITS)
		return false;
	return memperf_find_aligned(map, addr, object) || memperf_find_odd(map, addr, object) ||
	       memperf_find_large(map, addr, object);
}

#endif
