// SPDX-License-Identifier: GPL-2.0
/*
 * Two threads each update their own element of one array on the heap.
 *
 * The allocator is innocent: the false sharing is inside one object.
 */
#include "tally.h"

/* Enough for a whole line at any alignment. */
#define SLOTS 8

int main(int argc, char **argv)
{
	struct counter *array = checked(calloc(SLOTS, sizeof(*array)));
	/* Start at a line, so that the two share one under every allocator. */
	size_t first = -(uintptr_t)array % LINE_BYTES / sizeof(*array);
	struct counter *counters[WORKERS] = { &array[first], &array[first + 1] };
	uint64_t sum = run_workers(count_events, counters, scaled(argc, argv, 9000000));

	free(array);
	return print_checksum(sum);
}
