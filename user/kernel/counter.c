// SPDX-License-Identifier: GPL-2.0
/* Counts events in other processes, through perf_event_open(). Nothing here samples. */
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "kernel/counter.h"
#include "kernel/survive.h"

#define DTLB_LOAD_MISSES                                               \
	(PERF_COUNT_HW_CACHE_DTLB | PERF_COUNT_HW_CACHE_OP_READ << 8 | \
	 PERF_COUNT_HW_CACHE_RESULT_MISS << 16)

struct counter_event counter_hardware_event(int id)
{
	static const uint64_t configs[NR_HARDWARE_EVENTS] = {
		[PMU_INSTRUCTIONS] = PERF_COUNT_HW_INSTRUCTIONS,
		[PMU_CYCLES] = PERF_COUNT_HW_CPU_CYCLES,
		[PMU_CACHE_MISSES] = PERF_COUNT_HW_CACHE_MISSES,
		[PMU_TLB_MISSES] = DTLB_LOAD_MISSES,
		[PMU_BRANCH_MISSES] = PERF_COUNT_HW_BRANCH_MISSES,
	};

	return counter_event_of(&(struct perf_event_attr){
		.type = id == PMU_TLB_MISSES ? PERF_TYPE_HW_CACHE : PERF_TYPE_HARDWARE,
		.config = configs[id],
		.exclude_kernel = 1,
		.exclude_hv = 1,
	});
}

struct counter_event counter_event_of(const struct perf_event_attr *attr)
{
	struct counter_event event = { .attr = *attr };

	if (attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE)
		event.nr_pmus = pmu_hybrid_types(PMU_DEVICES, event.pmus);
	event.nr_pmus = event.nr_pmus ?: 1;
	return event;
}

static int open_event(const struct counter_event *event, int pmu, pid_t tid,
		      enum counter_scope scope)
{
	struct perf_event_attr attr = event->attr;
	int fd;

	attr.size = sizeof(attr);
	attr.config |= (uint64_t)event->pmus[pmu] << PERF_PMU_TYPE_SHIFT;
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	attr.inherit = scope != COUNT_THREAD;
	attr.inherit_thread = scope == COUNT_NEW_THREADS;
	attr.disabled = scope == COUNT_TREE_FROM_EXEC;
	attr.enable_on_exec = scope == COUNT_TREE_FROM_EXEC;
	fd = (int)syscall(SYS_perf_event_open, &attr, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

static void close_from(struct counter *counter, size_t first)
{
	while (counter->fds.nr > first)
		close(counter->fds.rows[--counter->fds.nr]);
}

int counter_add(struct counter *counter, const struct counter_event *event, pid_t tid,
		enum counter_scope scope)
{
	size_t nr_before = counter->fds.nr;

	counter->nr_pmus = event->nr_pmus;
	for (int pmu = 0; pmu < event->nr_pmus; pmu++) {
		int fd = open_event(event, pmu, tid, scope);

		if (fd < 0) {
			close_from(counter, nr_before);
			return fd;
		}
		*add_row(&counter->fds) = fd;
	}
	return 0;
}

void counter_close(struct counter *counter)
{
	close_from(counter, 0);
	free(counter->fds.rows);
	*counter = (struct counter){ 0 };
}

/* Any answer will do. */
static bool try_opening(void)
{
	syscall(SYS_perf_event_open, NULL, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	return true;
}

int counter_probe(const struct counter_event *event, enum counter_scope scope)
{
	struct counter counter = { 0 };
	int err = survives(try_opening) ? counter_add(&counter, event, 0, scope) : -EPERM;

	counter_close(&counter);
	return err;
}

struct counter_reading counter_read(const struct counter *counter)
{
	struct counter_reading sum = { 0 }, one;

	for (size_t i = 0; i < counter->fds.nr; i++) {
		if (read(counter->fds.rows[i], &one, sizeof(one)) != sizeof(one))
			continue;
		sum.value += one.value;
		sum.running_ns += one.running_ns;
		/* A thread's PMUs divide the same time among them. */
		if (i % counter->nr_pmus == 0)
			sum.enabled_ns += one.enabled_ns;
	}
	return sum;
}

double counter_coverage(struct counter_reading before, struct counter_reading now)
{
	int64_t enabled_ns = (int64_t)(now.enabled_ns - before.enabled_ns);
	int64_t running_ns = (int64_t)(now.running_ns - before.running_ns);

	if (running_ns >= enabled_ns)
		return 1;
	return running_ns > 0 ? (double)running_ns / (double)enabled_ns : 0;
}

int64_t counter_estimate(struct counter_reading before, struct counter_reading now)
{
	double coverage = counter_coverage(before, now), estimate;

	if (!coverage || now.value < before.value)
		return NONE;
	estimate = (double)(now.value - before.value) / coverage + 0.5;
	return estimate < (double)INT64_MAX ? (int64_t)estimate : NONE;
}
