// SPDX-License-Identifier: GPL-2.0
/*
 * Aligns two runs by dynamic time warping. It compares what the program does, and
 * not what the allocator makes of it, so that a fix leaves a phase like itself.
 * Over a flat stretch every path would be as good, so progress counts too.
 */
#include <float.h>

#include "base/arithmetic.h"
#include "base/table.h"
#include "compare/align.h"
#include "model/time/moment.h"

/* As in finding phases: calls that take less of the time than this are as good as none. */
#define NEGLIGIBLE_CALLS 1e-6
/* Being a whole run apart weighs as much as a rate that is e times the other. */
#define PROGRESS_WEIGHT 1

struct point {
	double log_calls;	      /* for each nanosecond of the program's own time */
	double busy;		      /* CPUs */
	double calls_done, time_done; /* shares of the run's */
};

struct track {
	TABLE_OF(struct point);
};

static double own_ns(const struct moment *moment)
{
	return fmax(moment->length_ns - moment->loss.agent_ns - lost_ns(&moment->loss),
		    (1 - MAX_LOST) * moment->length_ns);
}

/* Behaviour is the mean over the phase, which has no noise to warp the path. */
static struct track track_of(const struct findings *findings)
{
	struct track track = { 0 };
	double calls = 0, time_ns = 0;

	for_each_row(phase, &findings->phases) {
		const struct moment *sum = &phase->sum;

		for (size_t id = phase->first; id < phase->end; id++) {
			calls += findings->moments.rows[id].calls;
			time_ns += own_ns(&findings->moments.rows[id]);
			push_row(&track, log(ratio(sum->calls, own_ns(sum)) + NEGLIGIBLE_CALLS),
				 ratio(sum->busy_ns, sum->length_ns), calls, time_ns);
		}
	}
	for_each_row(point, &track) {
		point->calls_done = ratio(point->calls_done, calls);
		point->time_done = ratio(point->time_done, time_ns);
	}
	return track;
}

static double distance(const struct point *a, const struct point *b)
{
	return fabs(a->log_calls - b->log_calls) + fabs(a->busy - b->busy) +
	       PROGRESS_WEIGHT *
		       (fabs(a->calls_done - b->calls_done) + fabs(a->time_done - b->time_done));
}

enum step {
	STEP_BOTH,
	STEP_FROM,
	STEP_TO
};

/* For each pair of points, the last step of the cheapest path there. To be freed. */
static uint8_t *find_steps(const struct track *from, const struct track *to)
{
	double *costs = xcalloc(to->nr + 1, sizeof(*costs));
	uint8_t *steps = xcalloc(from->nr, to->nr);

	for (size_t j = 0; j <= to->nr; j++)
		costs[j] = DBL_MAX;
	for (size_t i = 0; i < from->nr; i++) {
		double diagonal = i ? DBL_MAX : 0;

		for (size_t j = 0; j < to->nr; j++) {
			double apart = distance(&from->rows[i], &to->rows[j]);
			/* A step in both counts twice, or the shortest path would always win. */
			double ways[] = { [STEP_BOTH] = diagonal + 2 * apart,
					  [STEP_FROM] = costs[j + 1] + apart,
					  [STEP_TO] = costs[j] + apart };
			enum step best = STEP_BOTH;

			for (enum step step = STEP_FROM; step <= STEP_TO; step++)
				if (ways[step] < ways[best])
					best = step;
			diagonal = costs[j + 1];
			costs[j + 1] = ways[best];
			steps[i * to->nr + j] = best;
		}
	}
	free(costs);
	return steps;
}

size_t *align_runs(const struct findings *from, const struct findings *to)
{
	struct track ours = track_of(from), theirs = track_of(to);
	size_t *places = xcalloc(from->moments.nr + 1, sizeof(*places));
	uint8_t *steps = find_steps(&ours, &theirs);

	/* Backwards, so that each point is left with the first that it matches. */
	for (size_t i = ours.nr, j = theirs.nr; i && j;) {
		enum step step = steps[(i - 1) * theirs.nr + j - 1];

		places[i - 1] = j - 1;
		i -= step != STEP_TO;
		j -= step != STEP_FROM;
	}
	places[from->moments.nr] = to->moments.nr;
	free(steps);
	free(ours.rows);
	free(theirs.rows);
	return places;
}
