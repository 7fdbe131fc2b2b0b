// SPDX-License-Identifier: GPL-2.0
/* Time in the system calls by which the allocator takes memory and gives it back. */
#include "model/estimate.h"

/* Each page is released once whatever the allocator: by it, or by the kernel at exit. */
static double unavoidable_ns(const struct estimate *estimate, const struct process_account *process)
{
	double first_touches = fmax(0, process->faults - process->refaults);
	double peak_pages = or_zero(process->row->peak_resident_bytes) / PAGE_BYTES;

	/* Releasing scattered pages costs up to twice what a run of them does. */
	return fmin(first_touches, peak_pages) * estimate->costs->release_ns *
	       BY_SCENARIO(estimate, 2, 1, 0.5);
}

void find_syscalls(struct estimate *estimate)
{
	for_each_row(thread, &estimate->threads) {
		const struct process_account *process = process_of(estimate, thread);
		double avoidable =
			1 - ratio(unavoidable_ns(estimate, process), process->syscall_ns);
		double release_ns = unavoidable_ns(estimate, process) *
				    ratio(or_zero(thread->row->faults), process->faults);
		double *slow_ns = &thread->excess_ns[CAUSE_SLOW_CALLS];

		thread->excess_ns[CAUSE_SYSCALLS] =
			wall_time(thread, thread->syscall_ns * fmax(0, avoidable));
		/* With no timer they are counted as slow calls, so the allowance goes there. */
		if (estimate->profile->run.rows->timer_mode == TIMER_OFF && *slow_ns > 0)
			*slow_ns = fmax(0, *slow_ns - wall_time(thread, release_ns));
	}
}
