// SPDX-License-Identifier: GPL-2.0
/*
 * Two threads start together, and each allocates a few counters that it alone updates.
 *
 * To blame: active false_sharing, of the objects from new_counter(). tcmalloc
 * fills a new thread's cache an object or two at a time from one central list.
 */
#include "tally.h"

#define KINDS_OF_EVENT 4

static pthread_barrier_t in_step;

static void *count_by_kind(void *arg)
{
	struct counter *counters[KINDS_OF_EVENT];
	struct worker *worker = arg;
	uint64_t sum = 1;

	for (int i = 0; i < KINDS_OF_EVENT; i++) {
		pthread_barrier_wait(&in_step);
		counters[i] = new_counter();
	}
	for (long left = worker->events; left; left--)
		sum = count_event(counters[left % KINDS_OF_EVENT], sum);
	worker->sum = sum;
	return NULL;
}

int main(int argc, char **argv)
{
	struct counter *none[WORKERS] = { NULL };

	pthread_barrier_init(&in_step, NULL, WORKERS);
	return print_checksum(run_workers(count_by_kind, none, scaled(argc, argv, 22000000)));
}
