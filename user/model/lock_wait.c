// SPDX-License-Identifier: GPL-2.0
/*
 * Time asleep or spinning inside calls. The program's own locks are never taken
 * there, and a well-behaved allocator's are hardly ever contended.
 */
#include "model/estimate.h"

/* A thread that waits for this share of its time in calls is contending for the lock. */
#define CONTENDED_SHARE 0.1

/* Taking a contended lock is slow even when it is free, since its line has to come over. */
static void claim_atomics(struct account *thread)
{
	double atomic_ns = fmin(thread->atomic_ns, thread->code_ns);

	if (thread->lock_ns <= CONTENDED_SHARE * (thread->lock_ns + thread->code_ns))
		return;
	thread->code_ns -= atomic_ns;
	thread->lock_ns += atomic_ns;
}

void find_lock_wait(struct estimate *estimate)
{
	for_each_row(thread, &estimate->threads) {
		double asleep_ns =
			fmin((double)thread->total.lock_ns, (double)thread->total.inside_ns);

		claim_atomics(thread);
		/* The recorder can preempt a lock's holder, and then sees a wait of its own making.
		 */
		thread->excess_ns[CAUSE_LOCK_WAIT] =
			(asleep_ns + wall_time(thread, thread->lock_ns)) *
			BY_SCENARIO(estimate, 0.4, 1, 1);
	}
}
