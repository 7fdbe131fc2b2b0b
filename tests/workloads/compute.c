// SPDX-License-Identifier: GPL-2.0
/*
 * A numeric loop that allocates once in a while.
 *
 * The allocator is innocent, and hardly called.
 */
#include "jobs.h"

#define STEPS_PER_ITERATION 400000

int main(int argc, char **argv)
{
	long iterations = scaled(argc, argv, 750);
	uint64_t sum = 1;

	while (iterations--)
		sum = log_event(sum, STEPS_PER_ITERATION);
	return print_checksum(sum);
}
