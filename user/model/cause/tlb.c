// SPDX-License-Identifier: GPL-2.0
/* The allocator spreads hot objects over more pages than they need, among cold ones. */
#include "model/cause/placement.h"

static double *estimate(const struct accounts *accounts, const struct survey *survey)
{
	return placement_excess_ns(accounts, survey, GAIN_PAGES);
}

static void blame(const struct accounts *accounts, const struct survey *survey,
		  struct blames *blames)
{
	blame_placement(accounts, survey, GAIN_PAGES, blames);
}

const struct cause_type tlb_cause = {
	.id = "tlb",
	.stage = STAGE_USE,
	.cure = STRENGTH_PACKS_BLOCKS,
	.needs = NEEDS_OBJECT_MAP | NEEDS_TRACES,
	.excess_ns = estimate,
	.blame = blame,
};
