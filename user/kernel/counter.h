/* SPDX-License-Identifier: GPL-2.0 */
/* Counts events in other processes, through perf_event_open(). Nothing here samples. */
#ifndef KERNEL_COUNTER_H
#define KERNEL_COUNTER_H

#include <linux/perf_event.h>
#include <sys/types.h>

#include "kernel/pmu_events.h"
#include "profile/profile.h"

/* The hardware events are the profile's, and one more. */
enum {
	PMU_BRANCH_MISSES = NR_PMU_COUNTS,
	NR_HARDWARE_EVENTS
};

/* A hybrid CPU has a PMU for each kind of core, which counts only while a thread is on one. */
struct counter_event {
	struct perf_event_attr attr;
	int nr_pmus;
	uint32_t pmus[MAX_CORE_KINDS]; /* 0: the kernel's choice */
};

enum counter_scope {
	COUNT_THREAD,
	COUNT_NEW_THREADS, /* and those that it starts; needs Linux 5.13 */
	COUNT_TREE,	   /* and the processes that it starts */
	COUNT_TREE_FROM_EXEC,
};

/* One event, summed over the threads that were added. All zeros is an empty one. */
struct counter {
	TABLE_OF(int) fds; /* by thread, then PMU */
	int nr_pmus;
};

/* Totals. The times pass only while a thread runs. */
struct counter_reading {
	uint64_t value;
	uint64_t enabled_ns;
	uint64_t running_ns; /* less, if events take turns on the PMU */
};

/* In user mode only, which needs no privilege, so that everyone sees the same figures. */
struct counter_event counter_hardware_event(int id);
struct counter_event counter_event_of(const struct perf_event_attr *attr);

/* These return 0 or a negative errno. Probe first: only that is safe under a seccomp filter. */
int counter_probe(const struct counter_event *event, enum counter_scope scope);
int counter_add(struct counter *counter, const struct counter_event *event, pid_t tid,
		enum counter_scope scope);
void counter_close(struct counter *counter);

struct counter_reading counter_read(const struct counter *counter);
/* The share of the time between two readings in which the event had its turn. */
double counter_coverage(struct counter_reading before, struct counter_reading now);
/* The events between them, scaled up to all of that time. NONE if it never had its turn. */
int64_t counter_estimate(struct counter_reading before, struct counter_reading now);

#endif
