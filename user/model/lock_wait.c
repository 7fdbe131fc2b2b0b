// SPDX-License-Identifier: GPL-2.0
/*
 * Time asleep or spinning inside calls. The program's own locks are never taken
 * there, and a well-behaved allocator's are hardly ever contended.
 */
#include "model/estimate.h"

void find_lock_wait(struct estimate *estimate)
{
	for_each_row(thread, &estimate->threads) {
		double asleep_ns =
			fmin((double)thread->total.lock_ns, (double)thread->total.inside_ns);

		/* The recorder can preempt a lock's holder, and then sees a wait of its own making.
		 */
		thread->excess_ns[CAUSE_LOCK_WAIT] = asleep_ns * BY_SCENARIO(estimate, 0.5, 1, 1) +
						     wall_time(thread, thread->lock_ns);
	}
}
