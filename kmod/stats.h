/* SPDX-License-Identifier: GPL-2.0 */
/* /sys/kernel/memperf/stats, and the counts and the memory that it reports. */
#ifndef MEMPERF_STATS_H
#define MEMPERF_STATS_H

#include <linux/percpu.h>

enum memperf_count {
	MEMPERF_COUNT_SEEN,
	MEMPERF_COUNT_ATTRIBUTED,
	MEMPERF_COUNT_FILTERED,
	MEMPERF_COUNT_DROPPED,
	MEMPERF_COUNT_IN_OBJECTS,
	MEMPERF_COUNT_THROTTLED,
	MEMPERF_COUNT_HANDLER_NS,
	MEMPERF_NR_COUNTS,
};

/* Per CPU, and changed only by this_cpu operations, which an NMI cannot split. */
struct memperf_counts {
	u64 count[MEMPERF_NR_COUNTS];
};

DECLARE_PER_CPU(struct memperf_counts, memperf_counts);

u64 memperf_counts_sum(const struct memperf_counts __percpu *counts, enum memperf_count which);
void *memperf_alloc(size_t bytes);
void memperf_free(void *memory, size_t bytes);
int memperf_stats_init(void);
void memperf_stats_exit(void);

#endif
