// SPDX-License-Identifier: GPL-2.0
/*
 * One thread allocates messages and passes them in batches to another, which frees them.
 *
 * To blame: lock_wait and slow_calls in produce() and consume(). Under glibc
 * every free goes back to the producer's arena, whose lock both threads want.
 */
#include <semaphore.h>

#include "jobs.h"

#define BATCH_MESSAGES 1024
#define QUEUE_BATCHES 8
#define STEPS_PER_MESSAGE 150

struct message {
	uint64_t id;
	char body[152];
};

static struct message *queue[QUEUE_BATCHES][BATCH_MESSAGES];
static sem_t filled, vacant;

static void acquire(sem_t *semaphore)
{
	/* Only a signal can make it fail. */
	while (sem_wait(semaphore))
		;
}

static void produce(long batches)
{
	uint64_t id = 1;

	for (long n = 0; n < batches; n++) {
		struct message **batch = queue[n % QUEUE_BATCHES];

		acquire(&vacant);
		for (int i = 0; i < BATCH_MESSAGES; i++) {
			id = digest(id, STEPS_PER_MESSAGE);
			batch[i] = checked(malloc(sizeof(*batch[i])));
			batch[i]->id = id;
		}
		sem_post(&filled);
	}
}

static void *consume(void *arg)
{
	struct job *job = arg;
	uint64_t sum = 0;

	for (long n = 0; n < job->count; n++) {
		struct message **batch = queue[n % QUEUE_BATCHES];

		acquire(&filled);
		for (int i = 0; i < BATCH_MESSAGES; i++) {
			sum = digest(sum + batch[i]->id, STEPS_PER_MESSAGE);
			free(batch[i]);
		}
		sem_post(&vacant);
	}
	job->sum = sum;
	return NULL;
}

int main(int argc, char **argv)
{
	struct job job = { .count = scaled(argc, argv, 1200) };
	pthread_t consumer;

	sem_init(&filled, 0, 0);
	sem_init(&vacant, 0, QUEUE_BATCHES);
	consumer = start_thread(consume, &job);
	produce(job.count);
	pthread_join(consumer, NULL);
	return print_checksum(job.sum);
}
