// SPDX-License-Identifier: GPL-2.0
/*
 * A worker serves requests while the main thread only waits in pthread_join().
 *
 * To blame: slow_calls in the worker, which is the critical thread.
 */
#include "jobs.h"

#define STEPS_PER_FIELD 70

static void *serve(void *arg)
{
	struct job *job = arg;

	for (long i = 0; i < job->count; i++)
		job->sum = handle_request(job->sum, STEPS_PER_FIELD);
	return NULL;
}

int main(int argc, char **argv)
{
	struct job job = { scaled(argc, argv, 9000), 1 };

	pthread_join(start_thread(serve, &job), NULL);
	return print_checksum(job.sum);
}
