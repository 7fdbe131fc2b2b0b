// SPDX-License-Identifier: GPL-2.0
/* What each type of call costs in a well-behaved allocator, from the machine's calibration. */
#include "model/account/baseline.h"

/* Well-behaved allocators keep blocks up to this size in per-thread lists. */
#define THREAD_CACHED_BYTES 16384
/* Growing by a quarter at a time, as size classes do, copies each byte this often. */
#define COPIES_PER_GROWN_BYTE 5

/* Past this the agent's time is mostly misses in its own map, which the allocator has not. */
#define MAX_SLOWDOWN 6
/* A CPU can be this much faster in a run than when it was calibrated. */
#define MIN_SLOWDOWN 0.7
/* The calibration counts as this much of the agent's time, since a few samples say little. */
#define PRIOR_NS (5.0 * NSEC_PER_MSEC)

/*
 * The calibration runs in a tight loop, while a real program evicts its
 * allocator from the caches and branch predictors. The agent runs in the same
 * conditions and does like work, so its own slowdown measures them.
 */
static double agent_slowdown(const struct accounts *accounts, const struct account *thread)
{
	return clamp((PRIOR_NS + thread->agent_code_ns) /
			     (PRIOR_NS + thread->agent_calls * accounts->costs->call_ns),
		     MIN_SLOWDOWN, MAX_SLOWDOWN);
}

static double finding_ns(const struct accounts *accounts, const struct call_row *calls)
{
	const struct calibration_row *costs = accounts->costs;
	double reused = call_frees(calls->kind) ? (double)calls->count : (double)calls->reused;
	double steps = steps_of(calls) * (double)calls->count *
		       agent_slowdown(accounts, &accounts->threads.rows[calls->thread]);

	if (calls->size_class > size_class_of(THREAD_CACHED_BYTES))
		return steps * costs->shared_call_ns;
	/* New memory is as cold in the calibration as in any program. */
	return steps * costs->call_ns + fmax(0, (double)calls->count - reused) * costs->carve_ns;
}

/* A block that another thread frees moves to that core, and back when it is used again. */
static double transfer_ns(const struct accounts *accounts, const struct call_row *calls)
{
	const struct process_account *process =
		process_of(accounts, &accounts->threads.rows[calls->thread]);
	double blocks = calls->remote ? (double)calls->count :
					(double)calls->reused *
						ratio(process->remote_frees, process->frees);

	/* Several moves overlap, and small blocks share a line. */
	return blocks * accounts->costs->line_transfer_ns * BY_SCENARIO(accounts, 1.5, 0.5, 0.25);
}

static double bulk_ns(const struct accounts *accounts, const struct call_row *calls)
{
	double moved = fmin((double)calls->moved_bytes,
			    COPIES_PER_GROWN_BYTE * (double)calls->grown_bytes);

	return (double)calls->zeroed_bytes * accounts->costs->zero_ns_per_byte +
	       moved * accounts->costs->copy_ns_per_byte;
}

double baseline_ns(const struct accounts *accounts, const struct call_row *calls)
{
	const struct account *thread = &accounts->threads.rows[calls->thread];
	/* Only polls tell one type of call from another, but the timer may have found more. */
	double observed_ns =
		(double)calls->inside_ns *
		fmax(thread->on_cpu, ratio(thread->code_ns, (double)thread->total.inside_ns));

	/*
	 * Good allocators differ by more than half. Bytes that were never zeroed or copied,
	 * thanks to new pages, excuse no other call.
	 */
	return finding_ns(accounts, calls) * BY_SCENARIO(accounts, 1.7, 1, 0.6) +
	       transfer_ns(accounts, calls) +
	       fmin(observed_ns, bulk_ns(accounts, calls) * BY_SCENARIO(accounts, 2, 1, 0.5));
}
