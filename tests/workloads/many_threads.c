// SPDX-License-Identifier: GPL-2.0
/*
 * Far more threads than CPUs, each making cheap calls.
 *
 * The allocator is innocent: a thread is often preempted inside a call and stays
 * there for a long time, but it is waiting for a CPU.
 */
#include "jobs.h"

#define THREADS 64
#define STEPS_PER_EVENT 100

static void *serve_client(void *arg)
{
	struct job *job = arg;
	uint64_t sum = job->sum;

	for (long i = 0; i < job->count; i++)
		sum = log_event(sum, STEPS_PER_EVENT);
	job->sum = sum;
	return NULL;
}

int main(int argc, char **argv)
{
	long events = scaled(argc, argv, 90000);
	pthread_t threads[THREADS];
	struct job jobs[THREADS];
	uint64_t sum = 0;

	for (int i = 0; i < THREADS; i++) {
		jobs[i] = (struct job){ events, i };
		threads[i] = start_thread(serve_client, &jobs[i]);
	}
	for (int i = 0; i < THREADS; i++) {
		pthread_join(threads[i], NULL);
		sum += jobs[i].sum;
	}
	return print_checksum(sum);
}
