// SPDX-License-Identifier: GPL-2.0
/*
 * Reserves a large buffer for each job and uses only its first bytes, computing
 * for a long time in between.
 *
 * The allocator is innocent: gigabytes are allocated and freed, but pages that
 * nobody touches cost nothing.
 */
#include "workload.h"

#define RESERVED_BYTES (64 * MIB)
#define STEPS_PER_JOB 2000000

int main(int argc, char **argv)
{
	long jobs = scaled(argc, argv, 150);
	uint64_t sum = 1;

	while (jobs--) {
		uint64_t *output = checked(malloc(RESERVED_BYTES));

		*output = digest(sum, STEPS_PER_JOB);
		publish(output);
		sum = *output;
		free(output);
	}
	return print_checksum(sum);
}
