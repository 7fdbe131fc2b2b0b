// SPDX-License-Identifier: GPL-2.0
/*
 * The allocator put different threads' objects on one cache line. memory/sharing.c
 * finds the contended lines, since those that are the program's are reported too.
 */
#include "model/cause/cause.h"

/* Such a stall holds only the time that the sharing cost. */
static double *estimate(const struct accounts *accounts, const struct survey *survey)
{
	double *excess_ns = xcalloc(accounts->threads.nr, sizeof(*excess_ns));

	for_each_row(stall, &survey->stalls.samples)
		if (is_allocators_sharing(stall))
			excess_ns[stall->row->thread] +=
				wall_time(&accounts->threads.rows[stall->row->thread], stall->ns);
	return excess_ns;
}

static void blame(const struct accounts *accounts __attribute__((unused)),
		  const struct survey *survey, struct blames *blames)
{
	for_each_row(stall, &survey->stalls.samples)
		if (is_allocators_sharing(stall))
			push_row(blames, stall->row->thread, stall->row->time_ns, stall->row->site,
				 stall->row->code, stall->ns);
}

const struct cause_type false_sharing_cause = {
	.id = "false_sharing",
	.stage = STAGE_USE,
	.cure = STRENGTH_PRIVATE_LINES,
	.needs = NEEDS_TIMER | NEEDS_OBJECT_MAP | NEEDS_SHARING_COSTS,
	.excess_ns = estimate,
	.blame = blame,
};
