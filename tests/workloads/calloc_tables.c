// SPDX-License-Identifier: GPL-2.0
/*
 * Counts each query's rows in a few zeroed hash tables of 512 KiB.
 *
 * To blame: refaults in run_query(). glibc gives the tables back to the kernel
 * after each query; clearing memory that it had kept would cost far less.
 */
#include "workload.h"

#define TABLES 4
#define BUCKETS (512 * KIB / sizeof(uint32_t))
#define ROWS_PER_QUERY 200000

static uint64_t run_query(uint64_t seed)
{
	uint32_t *tables[TABLES];
	uint64_t collisions = 0;

	for (int i = 0; i < TABLES; i++)
		tables[i] = checked(calloc(BUCKETS, sizeof(uint32_t)));
	for (int i = 0; i < TABLES; i++)
		for (int row = 0; row < ROWS_PER_QUERY; row++)
			collisions += tables[i][next_random(&seed) % BUCKETS]++;
	for (int i = 0; i < TABLES; i++)
		free(tables[i]);
	return collisions;
}

int main(int argc, char **argv)
{
	long queries = scaled(argc, argv, 200);
	uint64_t sum = 1;

	while (queries--)
		sum += run_query(sum);
	return print_checksum(sum);
}
