// SPDX-License-Identifier: GPL-2.0
/*
 * Fills one huge array, once.
 *
 * The allocator is innocent: most of the time goes to page faults, but any
 * allocator would have to take these pages from the kernel.
 */
#include "workload.h"

int main(int argc, char **argv)
{
	long cells = scaled(argc, argv, 400 * MIB / sizeof(uint64_t));
	uint64_t *grid = checked(malloc(cells * sizeof(*grid)));
	uint64_t sum = 1;

	for (long i = 0; i < cells; i++) {
		sum = digest(sum, 2);
		grid[i] = sum;
	}
	publish(grid);
	free(grid);
	return print_checksum(sum);
}
