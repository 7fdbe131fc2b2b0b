// SPDX-License-Identifier: GPL-2.0
/*
 * Two threads update the same counter on the heap.
 *
 * The allocator is innocent: this is true sharing, wherever the counter lies.
 */
#include "tally.h"

int main(int argc, char **argv)
{
	struct counter *total = new_counter();
	struct counter *counters[WORKERS] = { total, total };
	uint64_t sum = run_workers(count_events, counters, scaled(argc, argv, 9000000));

	return print_checksum(sum + total->events);
}
