// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "base/table.h"

void *table_append(struct table *table, size_t row_size)
{
	if (table->nr == table->capacity) {
		table->capacity = table->capacity ? table->capacity * 2 : 4;
		table->rows = xrealloc(table->rows, table->capacity * row_size);
	}
	return memset((char *)table->rows + table->nr++ * row_size, 0, row_size);
}
