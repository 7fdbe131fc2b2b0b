// SPDX-License-Identifier: GPL-2.0
/*
 * Each of two threads frees a small object that main() gave it, then allocates a
 * counter that it alone updates.
 *
 * To blame: passive false_sharing, of the objects from replace_and_count(). A thread
 * cache hands the freed object straight back; mimalloc returns it to its owner.
 */
#include "tally.h"

static void *replace_and_count(void *arg)
{
	struct worker *worker = arg;
	/* An allocator may set up a thread's cache only at its first allocation. */
	char *name = checked(malloc(200));

	free(worker->counter);
	worker->counter = new_counter();
	count_events(worker);
	free(name);
	return NULL;
}

int main(int argc, char **argv)
{
	struct counter *gifts[WORKERS];

	new_neighbours(gifts);
	return print_checksum(run_workers(replace_and_count, gifts, scaled(argc, argv, 22000000)));
}
