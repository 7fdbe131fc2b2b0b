/* SPDX-License-Identifier: GPL-2.0 */
/* Leaves the heap as a long run would: full of holes that were freed in no order. */
#ifndef AGING_H
#define AGING_H

#include "workload.h"

/* Enough survivors that no page empties and goes back to be handed out in order. */
#define SURVIVOR_EVERY 16

static inline void shuffle(void **items, size_t count, uint64_t seed)
{
	for (size_t left = count; left > 1; left--) {
		size_t pick = next_random(&seed) % left;
		void *item = items[pick];

		items[pick] = items[left - 1];
		items[left - 1] = item;
	}
}

/*
 * Makes at least @holes free blocks of @bytes. Returns the table of survivors, which
 * is best kept to the end: freeing so large a block makes glibc merge the holes.
 */
static inline void **age_heap(size_t holes, size_t bytes)
{
	size_t count = holes + holes / (SURVIVOR_EVERY - 1) + 1;
	void **blocks = (void **)checked(malloc(count * sizeof(*blocks)));

	for (size_t i = 0; i < count; i++)
		blocks[i] = memset(checked(malloc(bytes)), 0, bytes);
	shuffle(blocks, count, 1);
	for (size_t i = 0; i < holes; i++) {
		free(blocks[i]);
		blocks[i] = NULL;
	}
	return blocks;
}

#endif
