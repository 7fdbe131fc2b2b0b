// SPDX-License-Identifier: GPL-2.0
/*
 * Four threads queue for the program's one mutex, and allocate while they hold it.
 *
 * The allocator is innocent: the threads block most of the time, but never on its locks.
 */
#include "jobs.h"

#define THREADS 4
#define EVENTS_PER_ENTRY 100
#define STEPS_PER_EVENT 300
#define STEPS_UNLOCKED 5000

static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t ledger;

static void *post_entries(void *arg)
{
	struct job *job = arg;
	uint64_t entry = job->sum;

	for (long n = 0; n < job->count; n++) {
		entry = digest(entry, STEPS_UNLOCKED);
		pthread_mutex_lock(&ledger_lock);
		for (int i = 0; i < EVENTS_PER_ENTRY; i++)
			entry = log_event(entry, STEPS_PER_EVENT);
		ledger += entry;
		pthread_mutex_unlock(&ledger_lock);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	long entries = scaled(argc, argv, 2200);
	pthread_t threads[THREADS];
	struct job jobs[THREADS];

	for (int i = 0; i < THREADS; i++) {
		jobs[i] = (struct job){ entries, i };
		threads[i] = start_thread(post_entries, &jobs[i]);
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	return print_checksum(ledger);
}
