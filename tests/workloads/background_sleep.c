// SPDX-License-Identifier: GPL-2.0
/*
 * The main thread sleeps through a fixed number of ticks, while a background thread
 * churns small objects and large blocks until the program exits.
 *
 * The allocator is innocent: it takes most of the CPU time, but the clock alone
 * decides when the program ends.
 */
#include <unistd.h>

#include "jobs.h"

#define TICK_MICROSECONDS 100000
#define REQUESTS_PER_TILE 100

static void *prefetch(void *arg)
{
	uint64_t sum = 1;

	for (;;) {
		for (int i = 0; i < REQUESTS_PER_TILE; i++)
			sum = handle_request(sum, 1);
		sum = render_tile(sum, 1);
	}
	return arg;
}

int main(int argc, char **argv)
{
	long ticks = scaled(argc, argv, 6);

	pthread_detach(start_thread(prefetch, NULL));
	for (long i = 0; i < ticks; i++)
		usleep(TICK_MICROSECONDS);
	return print_checksum(ticks);
}
