/* SPDX-License-Identifier: GPL-2.0 */
/* Finds a table's row by a pair of numbers. */
#ifndef BASE_INDEX_H
#define BASE_INDEX_H

#include <search.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "base/table.h"

struct index {
	void *root;
};

struct index_entry {
	int64_t key[2];
	int64_t row;
};

static inline int index_compare(const void *a, const void *b)
{
	return memcmp(a, b, offsetof(struct index_entry, row));
}

static inline int64_t index_find(const struct index *index, int64_t a, int64_t b)
{
	struct index_entry **entry = tfind((int64_t[]){ a, b }, &index->root, index_compare);

	return entry ? (*entry)->row : NONE;
}

/* Returns @row. */
static inline int64_t index_add(struct index *index, int64_t a, int64_t b, int64_t row)
{
	struct index_entry *entry = xmalloc(sizeof(*entry));

	*entry = (struct index_entry){ { a, b }, row };
	if (!tsearch(entry, &index->root, index_compare))
		xmalloc_failed(sizeof(*entry));
	return row;
}

static inline void index_free(struct index *index)
{
	tdestroy(index->root, free);
	index->root = NULL;
}

#endif
