// SPDX-License-Identifier: GPL-2.0
/* The allocator's alignment piles hot objects into a few cache sets. */
#include "model/cause/placement.h"

static double *estimate(const struct accounts *accounts, const struct survey *survey)
{
	return placement_excess_ns(accounts, survey, GAIN_SETS);
}

static void blame(const struct accounts *accounts, const struct survey *survey,
		  struct blames *blames)
{
	blame_placement(accounts, survey, GAIN_SETS, blames);
}

const struct cause_type cache_conflict_cause = {
	.id = "cache_conflict",
	.stage = STAGE_USE,
	.cure = STRENGTH_STAGGERS_BLOCKS,
	.needs = NEEDS_OBJECT_MAP | NEEDS_TRACES,
	.excess_ns = estimate,
	.blame = blame,
};
