// SPDX-License-Identifier: GPL-2.0
/*
 * A worker renders tiles while the main thread wakes now and then to see whether
 * it is done, as a progress bar would.
 *
 * To blame: refaults in render_tile(). The main thread sleeps on a timer, yet it
 * is the worker that decides when the program ends.
 */
#include <stdatomic.h>
#include <stdbool.h>
#include <unistd.h>

#include "jobs.h"

#define STEPS_PER_TILE 3500000
#define POLL_MICROSECONDS 5000

static atomic_bool done;

static void *render(void *arg)
{
	struct job *job = arg;

	for (long i = 0; i < job->count; i++)
		job->sum = render_tile(job->sum, STEPS_PER_TILE);
	done = true;
	return NULL;
}

int main(int argc, char **argv)
{
	struct job job = { scaled(argc, argv, 70), 1 };
	pthread_t worker = start_thread(render, &job);

	while (!done)
		usleep(POLL_MICROSECONDS);
	pthread_join(worker, NULL);
	return print_checksum(job.sum);
}
