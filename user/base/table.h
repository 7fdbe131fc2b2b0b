/* SPDX-License-Identifier: GPL-2.0 */
/* Arrays that grow, whose rows name each other by index. */
#ifndef BASE_TABLE_H
#define BASE_TABLE_H

#include <libiberty/libiberty.h>
#include <stdint.h>
#include <stdlib.h>

#include "base/none.h"

struct table {
	void *rows;
	size_t nr;
	size_t capacity;
};

#define TABLE_OF(type)              \
	union {                     \
		struct table any;   \
		struct {            \
			type *rows; \
			size_t nr;  \
		};                  \
	}

void *table_append(struct table *table, size_t row_size);

/* Both move the rows. The first adds a zeroed one; the second a given one, returning its index. */
#define add_row(table) \
	((__typeof__((table)->rows))table_append(&(table)->any, sizeof(*(table)->rows)))
#define push_row(table, ...)                                          \
	({                                                            \
		__typeof__(*(table)->rows) new_row = { __VA_ARGS__ }; \
		*add_row(table) = new_row;                            \
		(int64_t)(table)->nr - 1;                             \
	})

#define for_each_row(row, table) \
	for (__auto_type row = (table)->rows; row && row < (table)->rows + (table)->nr; row++)

#define sort_rows(table, compare)                                                             \
	((table)->rows ? qsort((table)->rows, (table)->nr, sizeof(*(table)->rows), compare) : \
			 (void)0)

#endif
