// SPDX-License-Identifier: GPL-2.0
/*
 * A cache with most of its entries evicted, and a well-meant malloc_trim() after
 * each batch of requests.
 *
 * To blame: system calls in tidy_up(). glibc walks every hole, and tells the
 * kernel again about pages that it has given back already.
 */
#include <malloc.h>

#include "workload.h"

#define ENTRIES 3000
#define ENTRY_BYTES (13 * KIB)
#define KEEP_ONE_IN 3
#define STEPS_PER_BATCH 400000

static __attribute__((noinline)) void tidy_up(void)
{
	malloc_trim(0);
	publish(NULL);
}

int main(int argc, char **argv)
{
	static char *entries[ENTRIES];
	long batches = scaled(argc, argv, 600);
	uint64_t sum = 1;

	for (int i = 0; i < ENTRIES; i++)
		entries[i] = memset(checked(malloc(ENTRY_BYTES)), i, ENTRY_BYTES);
	for (int i = 0; i < ENTRIES; i++)
		if (i % KEEP_ONE_IN)
			free(entries[i]);
	while (batches--) {
		sum = digest(sum, STEPS_PER_BATCH);
		sum += (uint64_t)entries[sum % (ENTRIES / KEEP_ONE_IN) * KEEP_ONE_IN][0];
		tidy_up();
	}
	return print_checksum(sum);
}
