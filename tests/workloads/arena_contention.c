// SPDX-License-Identifier: GPL-2.0
/*
 * Two threads serve requests and share nothing. Run it with MALLOC_ARENA_MAX=1,
 * as is often done to save memory in a container.
 *
 * To blame: lock_wait in parse_request() and handle_request(), on the one arena.
 */
#include "jobs.h"

#define STEPS_PER_FIELD 60

static void *serve(void *arg)
{
	struct job *job = arg;

	for (long i = 0; i < job->count; i++)
		job->sum = handle_request(job->sum, STEPS_PER_FIELD);
	return NULL;
}

int main(int argc, char **argv)
{
	long requests = scaled(argc, argv, 5000);
	struct job ours = { requests, 1 }, theirs = { requests, 2 };
	pthread_t thread = start_thread(serve, &theirs);

	serve(&ours);
	pthread_join(thread, NULL);
	return print_checksum(ours.sum + theirs.sum);
}
