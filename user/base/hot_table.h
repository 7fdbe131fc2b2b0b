/* SPDX-License-Identifier: GPL-2.0 */
/* A table of sums by key. When it is full, it keeps its hotter half. */
#ifndef BASE_HOT_TABLE_H
#define BASE_HOT_TABLE_H

#include "base/index.h"

struct hot_key {
	int64_t a, b;
};

struct hot_table {
	struct table *table;
	size_t row_size, max_rows;
	struct hot_key (*key_of)(const void *row);
	void (*sort)(void *rows, size_t nr, size_t row_size); /* hottest first */
	struct index index;
};

#define HOT_TABLE(of, max_rows, key_of, sort)                            \
	(struct hot_table)                                               \
	{                                                                \
		&(of)->any, sizeof(*(of)->rows), max_rows, key_of, sort, \
		{                                                        \
			0                                                \
		}                                                        \
	}

/* The row with the key of @wanted, which is added if there is none. Moves the rows. */
void *hot_table_get(struct hot_table *hot, const void *wanted);

#endif
