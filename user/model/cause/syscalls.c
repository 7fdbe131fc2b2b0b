// SPDX-License-Identifier: GPL-2.0
/* Time in the system calls by which the allocator takes memory and gives it back. */
#include "model/account/faults.h"
#include "model/cause/cause.h"

/* Moving a block's pages spares the copy, and the new pages, that other allocators need to grow it.
 */
static double spared_growth_ns(const struct accounts *accounts,
			       const struct process_account *process)
{
	const struct calibration_row *costs = accounts->costs;

	if (!is_kindest(accounts))
		return 0;
	return fmin(process->grown_bytes, (double)process->row->peak_live_bytes) *
	       (costs->copy_ns_per_byte + costs->fault_ns / PAGE_BYTES);
}

static double *estimate(const struct accounts *accounts,
			const struct survey *survey __attribute__((unused)))
{
	double *excess_ns = xcalloc(accounts->threads.nr, sizeof(*excess_ns));

	for_each_row(thread, &accounts->threads) {
		const struct process_account *process = process_of(accounts, thread);
		double avoidable = 1 - ratio(unavoidable_release_ns(accounts, process) +
						     spared_growth_ns(accounts, process),
					     process->syscall_ns);

		excess_ns[thread - accounts->threads.rows] =
			wall_time(thread, thread->syscall_ns * fmax(0, avoidable));
	}
	return excess_ns;
}

static double weight(const struct clues *clues)
{
	return clues->awake_ns - clues->code_ns;
}

const struct cause_type syscalls_cause = {
	.id = "syscalls",
	.stage = STAGE_CALL,
	.cure = STRENGTH_KEEPS_MEMORY,
	.needs = NEEDS_TIMER | NEEDS_AGENT_OR_KERNEL_SAMPLES,
	.excess_ns = estimate,
	.samples = SAMPLE_SYSCALL,
	.fallback_samples = SAMPLE_CALL,
	.weight = weight,
};
