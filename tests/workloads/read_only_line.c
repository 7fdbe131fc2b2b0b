// SPDX-License-Identifier: GPL-2.0
/*
 * As recycled_counters, but each thread sets its object once and then only reads it.
 *
 * The allocator is innocent: a line that nobody writes stays in both threads' caches.
 */
#include "tally.h"

static void *replace_and_read(void *arg)
{
	struct worker *worker = arg;
	/* An allocator may set up a thread's cache only at its first allocation. */
	char *name = checked(malloc(200));
	uint64_t *limits;
	uint64_t sum = 1;

	free(worker->counter);
	limits = checked(malloc(sizeof(struct counter)));
	limits[0] = 3;
	limits[1] = 5;
	for (long left = worker->events; left; left--) {
		/* Each address depends on the last load, so the time goes to the line. */
		sum += limits[sum & 1];
		publish(limits);
	}
	worker->sum = sum;
	free(limits);
	free(name);
	return NULL;
}

int main(int argc, char **argv)
{
	struct counter *gifts[WORKERS];

	new_neighbours(gifts);
	return print_checksum(run_workers(replace_and_read, gifts, scaled(argc, argv, 170000000)));
}
