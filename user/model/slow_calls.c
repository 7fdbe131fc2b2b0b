// SPDX-License-Identifier: GPL-2.0
/* Time in the allocator's own code, above the baseline for the calls that were made. */
#include "model/estimate.h"

/* Larger blocks are mapped by some allocator, whose calloc() then has nothing to zero. */
#define LAZILY_ZEROED_BYTES (1 << 20)

/*
 * An allocator that beats the baseline earns no credit against other causes. A
 * shortfall that is only sampling noise must stand, or the luckier threads
 * alone would add up to a loss.
 */
static double deepest_shortfall_ns(const struct run_row *run, double baseline_ns)
{
	return NOISE_DEVIATIONS * sqrt(baseline_ns * sample_gap_ns(run));
}

/*
 * Zeroing a large new block faults all of it in, which an allocator that maps it
 * leaves to the program. Nothing tells whether the program would have touched it.
 */
static double eager_zeroing_ns(const struct estimate *estimate, const struct call_row *calls)
{
	if (estimate->scenario != SCENARIO_HIGH || calls->kind != CALL_CALLOC ||
	    calls->size_class <= size_class_of(LAZILY_ZEROED_BYTES))
		return 0;
	return (double)calls->inside_ns * (1 - ratio((double)calls->reused, (double)calls->count));
}

void find_slow_calls(struct estimate *estimate)
{
	const struct run_row *run = estimate->profile->run.rows;

	for_each_row(calls, &estimate->profile->calls)
		estimate->threads.rows[calls->thread].excess_ns[CAUSE_SLOW_CALLS] -=
			baseline_ns(estimate, calls);
	for_each_row(thread, &estimate->threads) {
		double baseline_ns = -thread->excess_ns[CAUSE_SLOW_CALLS];
		/* The program would have missed on that block itself, if only with a store. */
		double code_ns =
			fmax(0, thread->code_ns -
					thread->block_stall_ns * BY_SCENARIO(estimate, 1, 0.6, 0));

		thread->excess_ns[CAUSE_SLOW_CALLS] =
			wall_time(thread, fmax(code_ns - baseline_ns,
					       -deepest_shortfall_ns(run, baseline_ns)));
	}
	for_each_row(calls, &estimate->profile->calls)
		estimate->threads.rows[calls->thread].excess_ns[CAUSE_SLOW_CALLS] +=
			eager_zeroing_ns(estimate, calls);
}
