/* SPDX-License-Identifier: GPL-2.0 */
/* Two threads that count events, for the workloads that differ in where the counters lie. */
#ifndef TALLY_H
#define TALLY_H

#include "workload.h"

#define LINE_BYTES 64
#define WORKERS 2
#define STEPS_PER_EVENT 8

struct counter {
	uint64_t events;
	uint64_t bytes;
};

/* On a line of its own, so that only the counters can be shared. */
struct worker {
	_Alignas(LINE_BYTES) struct counter *counter;
	long events;
	uint64_t sum;
};

static inline struct counter *new_counter(void)
{
	struct counter *counter = checked(malloc(sizeof(*counter)));

	*counter = (struct counter){ 0 };
	return counter;
}

/* Atomic, as statistics are that a monitor may read at any time. */
static inline uint64_t count_event(struct counter *counter, uint64_t sum)
{
	__atomic_fetch_add(&counter->events, 1, __ATOMIC_RELAXED);
	return digest(sum, STEPS_PER_EVENT);
}

static inline void *count_events(void *arg)
{
	struct worker *worker = arg;
	struct counter *counter = worker->counter;
	uint64_t sum = 1;

	for (long left = worker->events; left; left--)
		sum = count_event(counter, sum);
	worker->sum = sum;
	return NULL;
}

/* Gives each worker one of @counters, and returns their checksum. */
static inline uint64_t run_workers(void *(*run)(void *), struct counter *counters[WORKERS],
				   long events)
{
	struct worker workers[WORKERS];
	pthread_t threads[WORKERS];
	uint64_t sum = 0;

	for (int i = 0; i < WORKERS; i++) {
		workers[i] = (struct worker){ .counter = counters[i], .events = events };
		threads[i] = start_thread(run, &workers[i]);
	}
	for (int i = 0; i < WORKERS; i++) {
		pthread_join(threads[i], NULL);
		sum += workers[i].sum;
	}
	return sum;
}

static inline int on_one_line(const void *a, const void *b)
{
	return (uintptr_t)a / LINE_BYTES == (uintptr_t)b / LINE_BYTES;
}

/* Allocates counters until two in a row share a line, which takes any allocator a few tries. */
static inline void new_neighbours(struct counter *pair[WORKERS])
{
	pair[1] = new_counter();
	for (int tries = 0; tries < LINE_BYTES; tries++) {
		pair[0] = pair[1];
		pair[1] = new_counter();
		if (on_one_line(pair[0], pair[1]))
			return;
	}
	errx(1, "this allocator puts no two counters on one line");
}

#endif
