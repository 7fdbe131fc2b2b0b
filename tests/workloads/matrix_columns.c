// SPDX-License-Identifier: GPL-2.0
/*
 * Sums the columns of a matrix whose rows of 2 KiB are allocated one by one.
 *
 * To blame: cache_conflict, of the rows from main(). Size classes align them, so a
 * column falls in two L1 sets and is gone before the next one needs the same lines.
 */
#include "workload.h"

#define ROWS 112
#define COLUMNS 512

static uint32_t *rows[ROWS];

static uint64_t sum_columns(uint64_t sum)
{
	for (int column = 0; column < COLUMNS; column++) {
		uint32_t running = (uint32_t)sum;

		for (int row = 0; row < ROWS; row++) {
			running += rows[row][column];
			rows[row][column] = running;
		}
		sum = digest(sum + running, 1);
	}
	return sum;
}

int main(int argc, char **argv)
{
	long passes = scaled(argc, argv, 8000);
	uint64_t sum = 1;

	for (int row = 0; row < ROWS; row++) {
		rows[row] = checked(malloc(COLUMNS * sizeof(*rows[row])));
		for (int column = 0; column < COLUMNS; column++)
			rows[row][column] = next_random(&sum);
	}
	while (passes--)
		sum = sum_columns(sum);
	return print_checksum(sum);
}
