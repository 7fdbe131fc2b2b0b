// SPDX-License-Identifier: GPL-2.0
/*
 * Page faults on memory that the allocator gave back and took again. A fault is
 * one only if two counts agree: the kernel's says that there were more faults
 * than pages, and the agent's that they fell on the heap.
 */
#include "model/estimate.h"

/* A well-behaved heap has up to this many pages for each that the program asked for. */
#define HEAP_SLACK 2

/* The share of the agent's count that does not rest on a few lucky probes. */
static double trusted_share(const struct estimate *estimate, const struct process_account *process)
{
	double error = ratio(sqrt(process->probe_variance),
			     process->inside_faults + process->touched_pages);

	return fmax(0, BY_SCENARIO(estimate, 1 - 2.5 * error, 1 - error * error, 1 + error));
}

/* With no probes, faults past the peak go to whoever spent the time giving memory back. */
static double count_by_release(const struct estimate *estimate,
			       const struct process_account *process)
{
	const struct process_row *row = process->row;
	double new_pages =
		fmax(0, (double)row->peak_resident_bytes - (double)row->initial_resident_bytes) /
		PAGE_BYTES;
	double refaults = fmax(0, process->faults - new_pages);
	double released = ratio(process->syscall_ns, estimate->costs->release_ns);

	return fmin(refaults * ratio(process->syscall_ns,
				     process->syscall_ns + process->own_syscall_ns),
		    released * BY_SCENARIO(estimate, 0.5, 2, 4));
}

static double count_refaults(const struct estimate *estimate, const struct process_account *process)
{
	const struct process_row *row = process->row;
	double peak_pages = or_zero(row->peak_resident_bytes) / PAGE_BYTES;
	double heap_pages =
		fmin(peak_pages, HEAP_SLACK * (double)row->peak_live_bytes / PAGE_BYTES);
	/* Each fork makes the parent fault once more on each page that it writes. */
	double copied = fmin(process->inside_faults, (double)row->nr_forks * peak_pages);
	/* Zeroed memory may be read before it is written, which takes two faults a page. */
	double read_first = fmin(process->touched_pages, process->zeroed_bytes / PAGE_BYTES);
	double heap_faults = process->inside_faults - copied + process->touched_pages + read_first +
			     fmin(row->pending_pages, peak_pages);

	if (row->peak_resident_bytes == NONE)
		return 0;
	if (!process->calls_are_seen)
		return count_by_release(estimate, process);
	return fmax(0, fmin(process->faults - peak_pages,
			    heap_faults * trusted_share(estimate, process) - heap_pages));
}

/* Pages that come new from the kernel spare calloc() the zeroing that reused ones need. */
static void charge_zeroing(struct estimate *estimate, const struct call_row *calls)
{
	struct account *thread = &estimate->threads.rows[calls->thread];
	const struct process_account *process = process_of(estimate, thread);
	double *excess_ns = &thread->excess_ns[CAUSE_REFAULTS];
	double bytes = fmin((double)calls->zeroed_bytes, process->refaults * PAGE_BYTES);
	/* A block that is used again is often still in the cache, unlike the calibration's. */
	double cached = BY_SCENARIO(estimate, 1, 0.5, 0.25);
	double spared_ns = wall_time(thread, bytes * cached * estimate->costs->zero_ns_per_byte) -
			   (double)calls->inside_ns;

	*excess_ns -= clamp(spared_ns, 0, *excess_ns);
}

void find_refaults(struct estimate *estimate)
{
	for_each_row(process, &estimate->processes)
		process->refaults = count_refaults(estimate, process);
	for_each_row(thread, &estimate->threads) {
		const struct process_account *process = process_of(estimate, thread);
		double refaults =
			or_zero(thread->row->faults) * ratio(process->refaults, process->faults);

		/* A fault leaves its page in the cache, and takes other lines out of it. */
		thread->excess_ns[CAUSE_REFAULTS] = wall_time(thread, refaults * thread->fault_ns) *
						    BY_SCENARIO(estimate, 0.75, 1, 1.25);
	}
	for_each_row(calls, &estimate->profile->calls)
		charge_zeroing(estimate, calls);
}

const char *refaults_gap(const struct estimate *estimate)
{
	for_each_row(process, &estimate->processes)
		if (process->row->probed && process->row->peak_resident_bytes != NONE)
			return NULL;
	return "a sandbox kept the agent from asking which pages are resident";
}
