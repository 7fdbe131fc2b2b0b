// SPDX-License-Identifier: GPL-2.0
/* The allocator scatters objects that are used together, or puts cold ones on their lines. */
#include "model/cause/placement.h"

static double *estimate(const struct accounts *accounts, const struct survey *survey)
{
	return placement_excess_ns(accounts, survey, GAIN_LINES);
}

static void blame(const struct accounts *accounts, const struct survey *survey,
		  struct blames *blames)
{
	blame_placement(accounts, survey, GAIN_LINES, blames);
}

const struct cause_type cache_locality_cause = {
	.id = "cache_locality",
	.stage = STAGE_USE,
	.cure = STRENGTH_PACKS_BLOCKS,
	.needs = NEEDS_OBJECT_MAP | NEEDS_TRACES,
	.excess_ns = estimate,
	.blame = blame,
};
