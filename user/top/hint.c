// SPDX-License-Identifier: GPL-2.0
/* A plain word for what holds a task back. In doubt there is none. */
#include <math.h>

#include "top/activity.h"

/* Less is a blip. Just under a second, so that each refresh of `-d 1` is judged. */
#define MIN_WINDOW_NS (900 * NSEC_PER_MSEC)
/* CPU time comes in ticks of 10 ms, and it takes ten of them to tell a tenth. */
#define MIN_CPU_NS (100 * NSEC_PER_MSEC)
/* A task that runs less than this is held back by something else. */
#define MIN_BUSY_SHARE 0.05
/* Of CPU time. Twice what a report calls slowed, since this estimate is rougher. */
#define MIN_FAULT_SHARE 0.1
/* New memory that is read before it is written faults twice a page, which looks like one each. */
#define MIN_REFAULTS_PER_FIRST_FAULT 2
/* More than a program takes to start, and a tenth of the time even on a fast disk. */
#define MIN_MAJOR_FAULTS_PER_SECOND 1000
#define MIN_KERNEL_SHARE 0.5

/* An event that was counted for less of the time may have seen another phase than the rest. */
#define MIN_COVERAGE 0.25
/* Cores can retire four instructions a cycle or more. Below one, they mostly wait. */
#define MAX_STALLED_IPC 1.0
/*
 * Each is so frequent that it can fill a fifth of the time or more: a miss to
 * memory takes some 200 cycles, a page walk 40, and a wrong guess 20.
 */
#define MAX_CYCLES_PER_CACHE_MISS 400
#define MAX_CYCLES_PER_TLB_MISS 200
#define MAX_CYCLES_PER_BRANCH_MISS 100

const struct hint_words hint_words[NR_HINTS] = {
	[HINT_NONE] = { "" },
	[HINT_PAGING] = { "paging", "it waits for pages from a file or from swap" },
	[HINT_REFAULTING] = { "re-faulting", "it keeps faulting in memory without growing", true },
	[HINT_GROWING] = { "growing",
			   "its faults are on new memory, which any allocator pays for" },
	[HINT_KERNEL] = { "kernel-bound", "most of its CPU time is spent in the kernel", true },
	[HINT_MEMORY] = { "memory-bound", "it stalls, and often misses the caches", true },
	[HINT_TLB] = { "TLB-bound", "it stalls, and uses more pages than the TLB holds", true },
	[HINT_BRANCHES] = { "branch-bound", "it stalls, and its branches are hard to predict" },
};

static void extend(struct activity *window, const struct activity *activity)
{
	if (!window->elapsed_ns || activity->coverage < window->coverage)
		window->coverage = activity->coverage;
	window->elapsed_ns += activity->elapsed_ns;
	window->cpu_ns += activity->cpu_ns;
	window->system_ns += activity->system_ns;
	window->faults += activity->faults;
	window->refaults += activity->refaults;
	window->major_faults += activity->major_faults;
	window->child_faults += activity->child_faults;
	window->growth_bytes += activity->growth_bytes;
	for (int event = 0; event < NR_HARDWARE_EVENTS; event++)
		window->counts[event] += activity->counts[event];
}

static bool is_busy(const struct activity *window, double ns)
{
	return ns >= MIN_CPU_NS && ns >= MIN_BUSY_SHARE * window->elapsed_ns;
}

/* Each fork makes the parent fault once more on each page that it writes. */
static bool refaults_are_costly(const struct activity *window, double fault_ns)
{
	double first_faults = window->faults - window->refaults;

	return is_busy(window, window->cpu_ns) && !window->child_faults &&
	       refault_share(window, fault_ns) >= MIN_FAULT_SHARE &&
	       window->refaults > MIN_REFAULTS_PER_FIRST_FAULT * first_faults;
}

static bool growth_is_costly(const struct activity *window, double fault_ns)
{
	return window->growth_bytes > 0 &&
	       (window->faults - window->refaults) * fault_ns >= MIN_FAULT_SHARE * window->cpu_ns;
}

static enum hint judge_counts(const struct activity *window)
{
	const double *counts = window->counts, cycles = counts[PMU_CYCLES];

	if (!(is_busy(window, window->cpu_ns - window->system_ns) &&
	      window->coverage >= MIN_COVERAGE &&
	      counts[PMU_INSTRUCTIONS] < MAX_STALLED_IPC * cycles))
		return HINT_NONE;
	if (counts[PMU_CACHE_MISSES] * MAX_CYCLES_PER_CACHE_MISS >= cycles)
		return HINT_MEMORY;
	if (counts[PMU_TLB_MISSES] * MAX_CYCLES_PER_TLB_MISS >= cycles)
		return HINT_TLB;
	if (counts[PMU_BRANCH_MISSES] * MAX_CYCLES_PER_BRANCH_MISS >= cycles)
		return HINT_BRANCHES;
	return HINT_NONE;
}

static enum hint judge(const struct hint_evidence *evidence, const struct footprint *footprint,
		       double fault_ns)
{
	const struct activity *window = &evidence->window;
	/* Any page may fault once without adding to the size: to be copied, or read as zeros. */
	double nr_pages =
		fmax((double)footprint->resident_bytes, (double)footprint->writable_bytes) /
		PAGE_BYTES;

	if (footprint->resident_bytes == NONE)
		return HINT_NONE;
	if (window->major_faults * NSEC_PER_SEC >= MIN_MAJOR_FAULTS_PER_SECOND * window->elapsed_ns)
		return HINT_PAGING;
	if (!is_busy(window, window->cpu_ns))
		return HINT_NONE;
	if (evidence->refaults > nr_pages)
		return HINT_REFAULTING;
	if (growth_is_costly(window, fault_ns))
		return HINT_GROWING;
	if (window->system_ns > MIN_KERNEL_SHARE * window->cpu_ns)
		return HINT_KERNEL;
	return judge_counts(window);
}

void hint_update(struct hint_evidence *evidence, const struct activity *activity,
		 const struct footprint *footprint, double fault_ns)
{
	struct activity *window = &evidence->window;

	extend(window, activity);
	if (window->elapsed_ns < MIN_WINDOW_NS)
		return;
	if (refaults_are_costly(window, fault_ns))
		evidence->refaults += window->refaults;
	else
		evidence->refaults = 0;
	evidence->hint = judge(evidence, footprint, fault_ns);
	*window = (struct activity){ 0 };
}
