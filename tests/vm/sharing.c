// SPDX-License-Identifier: GPL-2.0
/*
 * sharing LAYOUT: two threads each take the stand-in's samples of a store and of a
 * load that finds the line modified, at an address that LAYOUT chooses.
 */
#include <fcntl.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "standin/standin.h"

#define ALL_STORES 0x82d0
#define SNOOP_HITM 0x04d2
#define NR_SAMPLES 20

static const char *layout;
static _Alignas(64) long globals[2];
static long *neighbours[2];

static void sample(const long *address, __u64 config, __u64 source)
{
	struct standin_burst burst = { .config = config,
				       .address = (uintptr_t)address,
				       .count = NR_SAMPLES,
				       .data_src = source,
				       .ip = (uintptr_t)sample };
	int device = open("/dev/" STANDIN_DEVICE, O_WRONLY);

	if (write(device, &burst, sizeof(burst)) != sizeof(burst))
		abort();
	close(device);
}

static long *choose(uintptr_t index)
{
	if (!strcmp(layout, "globals"))
		return &globals[index];
	if (!strcmp(layout, "fields"))
		return &neighbours[0][index];
	if (!strcmp(layout, "same"))
		return neighbours[0];
	if (!strcmp(layout, "handed"))
		return neighbours[index];
	/* "recycled": glibc's thread cache gives the same block back. */
	free(neighbours[index]);
	neighbours[index] = malloc(2 * sizeof(long));
	return neighbours[index];
}

static void *work(void *index)
{
	const long *counter = choose((uintptr_t)index);

	sample(counter, ALL_STORES, PERF_MEM_S(OP, STORE) | PERF_MEM_S(LVL, NA));
	sample(counter, SNOOP_HITM,
	       PERF_MEM_S(OP, LOAD) | PERF_MEM_S(LVL, L3) | PERF_MEM_S(LVL, HIT) |
		       PERF_MEM_S(SNOOP, HITM));
	/* The recorder names code and threads while they are alive. */
	sleep(2);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[2];

	layout = argv[argc - 1];
	do {
		neighbours[0] = neighbours[1];
		neighbours[1] = malloc(2 * sizeof(long));
	} while ((uintptr_t)neighbours[0] / 64 != (uintptr_t)neighbours[1] / 64);

	for (uintptr_t index = 0; index < 2; index++)
		pthread_create(&threads[index], NULL, work, (void *)index);
	for (int index = 0; index < 2; index++)
		pthread_join(threads[index], NULL);
	return 0;
}
