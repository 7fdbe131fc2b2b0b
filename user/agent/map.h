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
	bool is_aligned;	/* at the program's request; known of a new one only */
	struct probe_note note; /* of one that has been removed */
};

#pragma GCC visibility push(hidden)

extern struct leaf **directory;
extern unsigned long directory_mask; /* 0 once the map is hidden */

bool map_init(void);
void map_publish(void);
size_t map_bytes(void);
/* The steps of giving the map back. Between two, each thread must have left the agent once. */
void map_stop_growing(void);
void map_hide(void);
void map_free(void);
uint32_t map_insert(struct thread *thread, const struct object *object);
struct object map_remove(struct thread *thread, uintptr_t start);
struct probe_note *map_note(uintptr_t start);

#pragma GCC visibility pop

/* NULL if nothing has been allocated near @address. */
static inline struct leaf *leaf_of(uintptr_t address)
{
	return load_acquire(&directory[address >> MEMPERF_LEAF_SHIFT & directory_mask]);
}

static inline uint16_t *leaf_entry(struct leaf *leaf, uintptr_t start)
{
	return &leaf->map.entries[start >> 3 & 1][memperf_entry_index(start)];
}

static inline struct probe_note *leaf_note(struct leaf *leaf, uintptr_t start)
{
	return &leaf->notes[(start & (MEMPERF_LEAF_BYTES - 1)) / PAGE_BYTES];
}

static inline uintptr_t first_cell(uintptr_t start, unsigned int level)
{
	uintptr_t cell_size = 1UL << MEMPERF_CELL_SHIFT(level);

	return (start + cell_size - 1) & -cell_size;
}

/* Of the cells from @cell to @end, which are in @leaf. A @start of 0 clears them. */
static inline void leaf_write_spans(struct leaf *leaf, uintptr_t cell, uintptr_t end,
				    unsigned int level, uintptr_t start, uint64_t size_context)
{
	struct memperf_span *span = &leaf->map.spans[memperf_span_index(cell, level)];

	for (; cell < end; cell += 1UL << MEMPERF_CELL_SHIFT(level), span++) {
		if (start)
			WRITE_ONCE(span->size_context, size_context);
		WRITE_ONCE(span->start, start);
	}
}

#endif
