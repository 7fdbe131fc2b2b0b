// SPDX-License-Identifier: GPL-2.0
/* Places each thread's loss in time, by what the thread was seen to do in each interval. */
#include <string.h>

#include "model/time/moment.h"
#include "model/time/timeline.h"

/* Time inside calls, past this many times the thread's mean for each, went on system calls. */
#define SLOWEST_CODE 2
/* Clues count for all but this, so that a loss with none is spread over the thread's work. */
#define FAINT 1e-9

/* Beside the causes, the agent's own time is placed too. */
#define AGENT NR_CAUSES

struct weights {
	double of[NR_CAUSES + 1];
};

/* By interval, the share of its faults that did not raise resident memory to a new height. */
static double *find_refault_shares(const struct profile *profile)
{
	double *shares = xcalloc(profile->intervals.nr, sizeof(*shares)), highest = 0;

	for_each_row(slice, &profile->slices)
		shares[slice->interval] += (double)slice->faults;
	for (size_t id = 0; id < profile->intervals.nr; id++) {
		double pages = or_zero(profile->intervals.rows[id].resident_bytes) / PAGE_BYTES;

		shares[id] = fmax(0, 1 - ratio(fmax(0, pages - highest), shares[id]));
		highest = fmax(highest, pages);
	}
	return shares;
}

static size_t interval_at(const struct profile *profile, int64_t time_ns)
{
	size_t low = 0, high = profile->intervals.nr - 1;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (profile->intervals.rows[middle].end_ns < time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* By interval. A thread has too few samples in each to have figures of its own. */
static struct weights *find_blamed_stalls(const struct estimate *estimate)
{
	struct weights *blamed = xcalloc(estimate->accounts.profile->intervals.nr, sizeof(*blamed));

	for (int cause = 0; cause < NR_CAUSES; cause++)
		for_each_row(blame, &estimate->blames[cause])
			if (blame->time_ns != NONE && blame->ns > 0)
				blamed[interval_at(estimate->accounts.profile, blame->time_ns)]
					.of[cause] += blame->ns;
	return blamed;
}

static struct weights weigh(const struct estimate *estimate, const struct slice_row *slice,
			    double refault_share, const struct weights *blamed)
{
	const struct account *thread = &estimate->accounts.threads.rows[slice->thread];
	double awake_ns = fmax(0, (double)slice->inside_ns - (double)slice->lock_ns);
	double call_ns = ratio(wall_time(thread, thread->code_ns), (double)thread->total.calls);
	struct clues clues = {
		.thread = thread,
		.slice = slice,
		.awake_ns = awake_ns,
		.code_ns = fmin(awake_ns, SLOWEST_CODE * call_ns * (double)slice->calls),
		.refault_share = refault_share,
	};
	struct weights weights = *blamed;

	for (int cause = 0; cause < NR_CAUSES; cause++)
		if (cause_types[cause]->weight)
			weights.of[cause] = cause_types[cause]->weight(&clues);
	weights.of[AGENT] = (double)slice->calls;
	for (size_t i = 0; i < ARRAY_SIZE(weights.of); i++)
		weights.of[i] += FAINT * busy_ns(slice);
	return weights;
}

/* By slice: how much of each cause it stands for, in a unit of that cause's own. */
static struct weights *weigh_slices(const struct estimate *estimate, const struct outcome *outcome)
{
	const struct profile *profile = estimate->accounts.profile;
	struct weights *slices = xcalloc(profile->slices.nr, sizeof(*slices));
	struct weights *threads = xcalloc(profile->threads.nr, sizeof(*threads));
	struct weights *blamed = find_blamed_stalls(estimate);
	double *refault_shares = find_refault_shares(profile);

	for (size_t id = 0; id < profile->slices.nr; id++) {
		const struct slice_row *slice = &profile->slices.rows[id];

		slices[id] = weigh(estimate, slice, refault_shares[slice->interval],
				   &blamed[slice->interval]);
		for (int i = 0; i <= AGENT; i++)
			threads[slice->thread].of[i] += slices[id].of[i];
	}
	for (size_t id = 0; id < profile->threads.nr; id++) {
		const struct account *thread = &estimate->accounts.threads.rows[id];

		for (int i = 0; i <= AGENT; i++)
			threads[id].of[i] =
				ratio(i == AGENT ? thread->agent_ns :
						   critical_ns_of(estimate, outcome, id, i),
				      threads[id].of[i]);
	}
	for (size_t id = 0; id < profile->slices.nr; id++)
		for (int i = 0; i <= AGENT; i++)
			slices[id].of[i] *= threads[profile->slices.rows[id].thread].of[i];
	free(refault_shares);
	free(blamed);
	free(threads);
	return slices;
}

static void place_losses(const struct estimate *estimate, const struct outcome *outcome,
			 struct findings *findings)
{
	double agent_ns = outcome->overhead * findings->wall_ns;
	struct weights *slices = weigh_slices(estimate, outcome), total = { 0 };

	for (size_t id = 0; id < findings->losses.nr; id++)
		for (int i = 0; i <= AGENT; i++)
			total.of[i] += slices[id].of[i];
	for (size_t id = 0; id < findings->losses.nr; id++) {
		struct loss *loss = &findings->losses.rows[id], placed = { 0 };

		for (int cause = 0; cause < NR_CAUSES; cause++)
			placed.ns[cause] = outcome->causes[cause] * (findings->wall_ns - agent_ns) *
					   ratio(slices[id].of[cause], total.of[cause]);
		if (estimate->accounts.scenario == SCENARIO_LOW) {
			loss->low_ns = lost_ns(&placed);
		} else if (estimate->accounts.scenario == SCENARIO_HIGH) {
			loss->high_ns = lost_ns(&placed);
		} else {
			memcpy(loss->ns, placed.ns, sizeof(loss->ns));
			loss->agent_ns = agent_ns * ratio(slices[id].of[AGENT], total.of[AGENT]);
		}
	}
	free(slices);
}

void find_timeline(const struct estimate *estimates, const struct outcome *outcomes,
		   struct findings *findings)
{
	const struct profile *profile = findings->profile;

	if (!profile->intervals.nr)
		return;
	for (size_t id = 0; id < profile->slices.nr; id++)
		add_row(&findings->losses);
	for (int scenario = 0; scenario < NR_SCENARIOS && findings->has_estimate; scenario++)
		place_losses(&estimates[scenario], &outcomes[scenario], findings);
	for (size_t id = 0; id < profile->intervals.nr; id++)
		*add_row(&findings->moments) = empty_moment(profile, id);
	for (size_t id = 0; id < profile->slices.nr; id++)
		moment_add_slice(&findings->moments.rows[profile->slices.rows[id].interval],
				 findings, id);
}
