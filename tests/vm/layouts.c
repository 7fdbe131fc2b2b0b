// SPDX-License-Identifier: GPL-2.0
/*
 * layouts LAYOUT: has glibc lay objects out that way, takes the stand-in's misses on
 * them, and reads them in turn until its input ends.
 */
#include <poll.h>

#include "../workloads/nodes.h"
#include "sampling.h"

#define NR_MISSES 400
#define NR_BUFFERS 64
#define NR_SESSIONS 4096
#define READS_PER_POLL 1000000
/* With glibc's header, a page; and a page and a line. */
#define ALIGNED_BYTES 4088
#define STAGGERED_BYTES 4152

#define LOAD_FROM(level) (PERF_MEM_S(OP, LOAD) | PERF_MEM_S(LVL, HIT) | PERF_MEM_S(LVL, level))
#define CACHE_MISS (LOAD_FROM(L3) | PERF_MEM_S(TLB, HIT) | PERF_MEM_S(TLB, L1))
#define TLB_MISS (LOAD_FROM(L1) | PERF_MEM_S(TLB, MISS) | PERF_MEM_S(TLB, L2))

static void *objects[NODES];
static size_t nr_in_use;

static void miss(size_t nr_objects, __u64 config, __u64 source)
{
	uint64_t seed = 1;

	nr_in_use = nr_objects;
	for (int i = 0; i < NR_MISSES; i++)
		sample(objects[next_random(&seed) % nr_objects], 1, config, source);
}

static void buffers(size_t size)
{
	for (int i = 0; i < NR_BUFFERS; i++)
		objects[i] = memset(checked(malloc(size)), 0, size);
	miss(NR_BUFFERS, LOAD_LATENCY, CACHE_MISS);
}

static void aged_list(int shuffled)
{
	publish(age_heap(NODES, sizeof(struct node)));
	allocate_nodes(objects);
	if (shuffled)
		shuffle(objects, NODES, 2);
	link_nodes(objects);
	miss(NODES, LOAD_LATENCY, CACHE_MISS);
}

static void sessions(int diluted)
{
	for (int i = 0; i < NR_SESSIONS; i++) {
		objects[i] = checked(calloc(1, sizeof(struct node)));
		if (diluted)
			publish(checked(malloc(STAGGERED_BYTES + 64)));
	}
	miss(NR_SESSIONS, LOAD_STLB_MISS, TLB_MISS);
}

int main(int argc, char **argv)
{
	const char *layout = argv[argc - 1];

	if (!strcmp(layout, "aligned") || !strcmp(layout, "staggered"))
		buffers(*layout == 'a' ? ALIGNED_BYTES : STAGGERED_BYTES);
	else if (!strcmp(layout, "scattered") || !strcmp(layout, "shuffled"))
		aged_list(!strcmp(layout, "shuffled"));
	else
		sessions(!strcmp(layout, "diluted"));
	while (!poll(&(struct pollfd){ .events = POLLIN }, 1, 0))
		for (size_t round = 0; round < READS_PER_POLL / nr_in_use; round++)
			for (size_t i = 0; i < nr_in_use; i++)
				(void)*(volatile long *)objects[i];
	return 0;
}
