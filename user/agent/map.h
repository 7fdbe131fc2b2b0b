/* SPDX-License-Identifier: GPL-2.0 */
/* The writing side of the object map. */
#ifndef AGENT_MAP_H
#define AGENT_MAP_H

#include "agent/agent.h"

/* Left by a probe for the free of a block larger than a page. */
struct probe_note {
	float weight; /* pages that each one in the window stands for; 0: not probed */
	uint16_t window;
	uint16_t nr_absent;
};

struct leaf {
	struct memperf_leaf map;
	struct probe_note notes[MEMPERF_LEAF_BYTES / PAGE_BYTES]; /* by the block's first page */
};

/* A block as the map knows it. */
struct object {
	uintptr_t start;
	size_t size;		/* a small_size() up to MEMPERF_SMALL_MAX */
	unsigned int context;	/* 0: the map has no such block */
	struct probe_note note; /* of one that has been removed */
};

#pragma GCC visibility push(hidden)

extern struct leaf **directory;
extern size_t unstamped_bytes;

bool map_init(void);
bool map_insert(struct thread *thread, const struct object *object);
struct object map_remove(uintptr_t start);
struct probe_note *map_note(uintptr_t start);

#pragma GCC visibility pop

/* NULL if nothing has been allocated near @start. */
static inline uint16_t *map_entry(uintptr_t start)
{
	struct leaf *leaf = load_acquire(&directory[memperf_leaf_index(start)]);

	return likely(leaf) ? &leaf->map.entries[start >> 3 & 1][memperf_entry_index(start)] : NULL;
}

/* Comes before the block's own entry is written: with no room, the stamp goes there. */
static inline void map_stamp(struct thread *thread, uint16_t *entry, uintptr_t start, size_t size)
{
	bool has_room = (size > unstamped_bytes) & (memperf_entry_index(start + 16) != 0);

	entry[has_room] = MEMPERF_FIRST_STAMP +
			  thread->nr_births++ / MEMPERF_BIRTHS_PER_STAMP % MEMPERF_NR_STAMPS;
}

#endif
