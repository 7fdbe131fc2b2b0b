// SPDX-License-Identifier: GPL-2.0
/* The allocator spreads hot objects over more pages than they need, among cold ones. */
#include "model/cause/cause.h"
#include "model/memory/dilution.h"

static struct claim claim(const struct accounts *accounts, const struct process_stalls *stalls)
{
	return (struct claim){ .avoidable = saved_by_packing(accounts, stalls, FEWER_PAGES) };
}

const struct cause_type tlb_cause = {
	.id = "tlb",
	.stage = STAGE_USE,
	.cure = STRENGTH_PACKS_BLOCKS,
	.needs = NEEDS_TIMER | NEEDS_OBJECT_MAP,
	.claim = claim,
};
