// SPDX-License-Identifier: GPL-2.0
/*
 * The main thread computes, while a background thread churns small objects until
 * the program exits.
 *
 * The allocator is innocent: its calls are slow, but nobody waits for that thread.
 */
#include "jobs.h"

static void *warm_cache(void *arg)
{
	uint64_t sum = 1;

	for (;;)
		sum = handle_request(sum, 1);
	return arg;
}

int main(int argc, char **argv)
{
	long steps = scaled(argc, argv, 300000000);

	pthread_detach(start_thread(warm_cache, NULL));
	return print_checksum(digest(1, steps));
}
