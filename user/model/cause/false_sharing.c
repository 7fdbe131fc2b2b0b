// SPDX-License-Identifier: GPL-2.0
/*
 * The allocator put different threads' objects on one cache line. memory/sharing.c
 * finds the contended lines, since those that are the program's are reported too.
 */
#include "model/cause/cause.h"

static struct claim claim(const struct accounts *accounts __attribute__((unused)),
			  const struct process_stalls *stalls)
{
	double *avoidable = xcalloc(stalls->nr, sizeof(*avoidable));

	/* Such a stall holds only the time that the sharing cost. */
	for_each_row(stall, stalls)
		avoidable[stall->id] = stall->sharing >= SHARING_ACTIVE;
	return (struct claim){ .avoidable = avoidable };
}

const struct cause_type false_sharing_cause = {
	.id = "false_sharing",
	.stage = STAGE_USE,
	.cure = STRENGTH_PRIVATE_LINES,
	.needs = NEEDS_TIMER | NEEDS_OBJECT_MAP | NEEDS_SHARING_COSTS,
	.claim = claim,
	.claims_contended = true,
};
