// SPDX-License-Identifier: GPL-2.0
/*
 * Two workers each take a batch of buffers of 16 to 80 KiB, fill in a header, and
 * drop the batch.
 *
 * To blame: the calls in fill_batch(). A batch is larger than the thread caches of
 * jemalloc and tcmalloc, so nearly every call goes to their page heaps.
 */
#include "workload.h"

#define BUFFERS 500
#define LEAST_BYTES (16 * KIB)
#define SPREAD_BYTES (64 * KIB)
#define STEPS_PER_BUFFER 150

static long nr_batches;

static uint64_t fill_batch(uint64_t **buffers, uint64_t state)
{
	for (int i = 0; i < BUFFERS; i++) {
		buffers[i] = checked(malloc(LEAST_BYTES + next_random(&state) % SPREAD_BYTES));
		*buffers[i] = state = digest(state, STEPS_PER_BUFFER);
	}
	return state;
}

static void *work(void *sum)
{
	uint64_t *buffers[BUFFERS], state = *(uint64_t *)sum;
	/* Like a connection's state, it keeps the heap from being trimmed after each batch. */
	void *session = NULL;

	for (long batch = 0; batch < nr_batches; batch++) {
		state = fill_batch(buffers, state);
		if (!session)
			session = checked(malloc(LEAST_BYTES + SPREAD_BYTES));
		for (int i = 0; i < BUFFERS; i++) {
			state += *buffers[i];
			free(buffers[i]);
		}
	}
	free(session);
	*(uint64_t *)sum = state;
	return NULL;
}

int main(int argc, char **argv)
{
	uint64_t sums[] = { 1, 2 };
	pthread_t other;

	nr_batches = scaled(argc, argv, 1200);
	other = start_thread(work, &sums[1]);
	work(&sums[0]);
	pthread_join(other, NULL);
	return print_checksum(sums[0] + sums[1]);
}
