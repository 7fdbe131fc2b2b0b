// SPDX-License-Identifier: GPL-2.0
/*
 * Multiplies square matrices by the textbook's three loops, with rows allocated one by one.
 *
 * To blame: cache_conflict, of the rows from new_matrix(). Size classes align them, so a
 * column of the second matrix falls in one L1 set.
 */
#include "workload.h"

#define ORDER 512

static uint64_t **new_matrix(uint64_t seed)
{
	uint64_t **rows = (uint64_t **)checked(malloc(ORDER * sizeof(*rows)));

	for (int row = 0; row < ORDER; row++) {
		rows[row] = checked(malloc(ORDER * sizeof(**rows)));
		for (int column = 0; column < ORDER; column++)
			rows[row][column] = next_random(&seed);
	}
	return rows;
}

static uint64_t product_row(const uint64_t *left, uint64_t *const *right, uint64_t sum)
{
	for (int column = 0; column < ORDER; column++) {
		uint64_t cell = 0;

		for (int k = 0; k < ORDER; k++)
			cell += left[k] * right[k][column];
		sum = digest(sum + cell, 1);
	}
	return sum;
}

int main(int argc, char **argv)
{
	long nr_rows = scaled(argc, argv, 2L * ORDER);
	uint64_t **left = new_matrix(1), **right = new_matrix(2), sum = 1;

	publish((void *)left);
	publish((void *)right);
	for (long row = 0; row < nr_rows; row++)
		sum = product_row(left[row % ORDER], right, sum);
	return print_checksum(sum);
}
