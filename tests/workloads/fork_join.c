// SPDX-License-Identifier: GPL-2.0
/*
 * Alternates a serial phase that only computes with a parallel phase in which two
 * new threads churn small objects.
 *
 * To blame: slow_calls in the parallel phases. The threads lose their time side by
 * side, so it counts once, and the serial phases lose none.
 */
#include "jobs.h"

#define WORKERS 2
#define SERIAL_STEPS 10000000
#define REQUESTS_PER_PHASE 700
#define STEPS_PER_FIELD 10

static void *map_shard(void *arg)
{
	struct job *job = arg;

	for (long i = 0; i < job->count; i++)
		job->sum = handle_request(job->sum, STEPS_PER_FIELD);
	return NULL;
}

static uint64_t parallel_phase(uint64_t sum)
{
	pthread_t threads[WORKERS];
	struct job jobs[WORKERS];

	for (int i = 0; i < WORKERS; i++) {
		jobs[i] = (struct job){ REQUESTS_PER_PHASE, sum + i };
		threads[i] = start_thread(map_shard, &jobs[i]);
	}
	for (int i = 0; i < WORKERS; i++) {
		pthread_join(threads[i], NULL);
		sum += jobs[i].sum;
	}
	return sum;
}

int main(int argc, char **argv)
{
	long phases = scaled(argc, argv, 17);
	uint64_t sum = 1;

	while (phases--)
		sum = parallel_phase(digest(sum, SERIAL_STEPS));
	return print_checksum(sum);
}
