// SPDX-License-Identifier: GPL-2.0
/*
 * Tells a process's first touches from its re-faults. A fault is a re-fault only if
 * two counts agree: the kernel's says that there were more faults than pages, and
 * the agent's that they fell on the heap.
 */
#include "model/account/faults.h"

/* A well-behaved heap has up to this many pages for each that the program asked for. */
#define HEAP_SLACK 2

/* The share of the agent's count that does not rest on a few lucky probes. */
static double trusted_share(const struct accounts *accounts, const struct process_account *process)
{
	double error = ratio(sqrt(process->probe_variance),
			     process->inside_faults + process->touched_pages);

	return fmax(0, BY_SCENARIO(accounts, 1 - 2.5 * error, 1 - error * error, 1 + error));
}

/* With no probes, faults past the peak go to whoever spent the time giving memory back. */
static double count_by_release(const struct accounts *accounts,
			       const struct process_account *process)
{
	const struct process_row *row = process->row;
	double new_pages =
		fmax(0, (double)row->peak_resident_bytes - (double)row->initial_resident_bytes) /
		PAGE_BYTES;
	double refaults = fmax(0, process->faults - new_pages);
	double released = ratio(process->syscall_ns, accounts->costs->release_ns);

	return fmin(refaults * ratio(process->syscall_ns,
				     process->syscall_ns + process->own_syscall_ns),
		    released * BY_SCENARIO(accounts, 0.5, 2, 4));
}

double count_refaults(const struct accounts *accounts, const struct process_account *process)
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
		return count_by_release(accounts, process);
	return fmax(0, fmin(process->faults - peak_pages,
			    heap_faults * trusted_share(accounts, process) - heap_pages));
}

/* Each page is released once whatever the allocator: by it, or by the kernel at exit. */
double unavoidable_release_ns(const struct accounts *accounts,
			      const struct process_account *process)
{
	double first_touches = fmax(0, process->faults - count_refaults(accounts, process));
	double peak_pages = or_zero(process->row->peak_resident_bytes) / PAGE_BYTES;

	/* Releasing scattered pages costs up to twice what a run of them does. */
	return fmin(first_touches, peak_pages) * accounts->costs->release_ns *
	       BY_SCENARIO(accounts, 2, 1, 0.5);
}
