// SPDX-License-Identifier: GPL-2.0
#include "base/hot_table.h"

static void *row_at(const struct hot_table *hot, size_t row)
{
	return hot->table->rows + row * hot->row_size;
}

static void *index_row(struct hot_table *hot, size_t row)
{
	struct hot_key key = hot->key_of(row_at(hot, row));

	return row_at(hot, index_add(&hot->index, key.a, key.b, (int64_t)row));
}

static void keep_hotter_half(struct hot_table *hot)
{
	hot->sort(hot->table->rows, hot->table->nr, hot->row_size);
	hot->table->nr /= 2;
	index_free(&hot->index);
	for (size_t row = 0; row < hot->table->nr; row++)
		index_row(hot, row);
}

void *hot_table_get(struct hot_table *hot, const void *wanted)
{
	struct hot_key key = hot->key_of(wanted);
	int64_t row = index_find(&hot->index, key.a, key.b);

	if (row != NONE)
		return row_at(hot, row);
	if (hot->table->nr >= hot->max_rows)
		keep_hotter_half(hot);
	memcpy(table_append(hot->table, hot->row_size), wanted, hot->row_size);
	return index_row(hot, hot->table->nr - 1);
}
