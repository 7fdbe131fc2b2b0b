/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The beacon tells the module where a process keeps its object map, from the
 * first allocation on and with no message. The agent maps one private page at
 * MEMPERF_BEACON_ADDRESS with MAP_FIXED_NOREPLACE, fills it and stores @magic
 * last. If the address is taken, samples are summed by page and line only.
 */
#ifndef MEMPERF_BEACON_H
#define MEMPERF_BEACON_H

#include <memperf/object_map.h>

/* Below programs and the mmap area; above where allocators and runtimes ask for their heaps. */
#define MEMPERF_BEACON_ADDRESS 0x4d5000000000ULL
#define MEMPERF_BEACON_MAGIC 0x6672706dU

struct memperf_beacon {
	__u32 magic;
	__u32 version; /* MEMPERF_MAP_VERSION */
	__u64 cookie;  /* the agent's own name for this image, not 0; reported with its sums */
	struct memperf_map_root root; /* may change at any time */
};

#endif
