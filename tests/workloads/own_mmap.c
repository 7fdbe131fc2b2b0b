// SPDX-License-Identifier: GPL-2.0
/*
 * Maps, fills and unmaps its own scratch space, between many cheap allocations.
 *
 * The allocator is innocent: the system calls and the faults are the program's.
 */
#include <sys/mman.h>

#include "jobs.h"

#define SCRATCH_BYTES (2 * MIB)
#define EVENTS_PER_PASS 2000
#define STEPS_PER_EVENT 50

static uint64_t use_scratch(uint64_t sum)
{
	uint8_t *scratch = mmap(NULL, SCRATCH_BYTES, PROT_READ | PROT_WRITE,
				MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (scratch == MAP_FAILED)
		err(1, "cannot map scratch space");
	memset(scratch, (int)sum, SCRATCH_BYTES);
	publish(scratch);
	sum += scratch[sum % SCRATCH_BYTES];
	munmap(scratch, SCRATCH_BYTES);
	return sum;
}

int main(int argc, char **argv)
{
	long passes = scaled(argc, argv, 330);
	uint64_t sum = 1;

	while (passes--) {
		sum = use_scratch(sum);
		for (int i = 0; i < EVENTS_PER_PASS; i++)
			sum = log_event(sum, STEPS_PER_EVENT);
	}
	return print_checksum(sum);
}
