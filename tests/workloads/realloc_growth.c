// SPDX-License-Identifier: GPL-2.0
/*
 * Builds tables whose columns double in size as rows are appended.
 *
 * To blame: refaults in append(). glibc returns a finished table's columns to
 * the kernel, and the next table grows through the same sizes on new pages.
 */
#include "workload.h"

#define COLUMNS 4
#define ROWS_PER_TABLE 120000
#define FIRST_CAPACITY 16
#define STEPS_PER_ROW 12

struct column {
	uint64_t *values;
	size_t length;
	size_t capacity;
};

static void append(struct column *column, uint64_t value)
{
	if (column->length == column->capacity) {
		column->capacity = column->capacity ? 2 * column->capacity : FIRST_CAPACITY;
		column->values = checked(realloc(column->values, column->capacity * sizeof(value)));
	}
	column->values[column->length++] = value;
}

static uint64_t build_table(uint64_t sum)
{
	struct column columns[COLUMNS] = { 0 };

	for (int row = 0; row < ROWS_PER_TABLE; row++) {
		sum = digest(sum, STEPS_PER_ROW);
		for (int i = 0; i < COLUMNS; i++)
			append(&columns[i], sum >> i);
	}
	for (int i = 0; i < COLUMNS; i++) {
		sum += columns[i].values[sum % ROWS_PER_TABLE];
		free(columns[i].values);
	}
	return sum;
}

int main(int argc, char **argv)
{
	long tables = scaled(argc, argv, 90);
	uint64_t sum = 1;

	while (tables--)
		sum = build_table(sum);
	return print_checksum(sum);
}
