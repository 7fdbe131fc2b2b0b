// SPDX-License-Identifier: GPL-2.0
#include "table.h"

size_t memperf_table_bytes(const struct memperf_table_shape *shape)
{
	return shape->nr_rows * (sizeof(struct memperf_slot) + shape->row_size);
}

/* Lay the table out in memperf_table_bytes() of @zeroed memory, and return their end. */
void *memperf_table_init(struct memperf_table *table, const struct memperf_table_shape *shape,
			 void *zeroed)
{
	table->shape = shape;
	table->slots = zeroed;
	table->rows = table->slots + shape->nr_rows;
	return zeroed + memperf_table_bytes(shape);
}

/* Advance @index to the first row in use at or after it, and return that row or NULL. */
void *memperf_table_next(const struct memperf_table *table, u32 *index)
{
	for (; *index < table->shape->nr_rows; ++*index)
		if (table->slots[*index].heat)
			return table->rows + (size_t)*index * table->shape->row_size;
	return NULL;
}
