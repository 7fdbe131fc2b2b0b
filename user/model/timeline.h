/* SPDX-License-Identifier: GPL-2.0 */
/* The loss over time. */
#ifndef MODEL_TIMELINE_H
#define MODEL_TIMELINE_H

#include "model/estimate.h"
#include "model/range.h"

/* timeline.c. Both arrays are by scenario. */
void find_timeline(const struct estimate *estimates, const struct outcome *outcomes,
		   struct findings *findings);
/* An interval, before any thread's slice is added to it. */
struct moment empty_moment(const struct profile *profile, size_t interval);
void moment_add_slice(struct moment *moment, const struct findings *findings, size_t slice);
/* The intervals from @first up to @end, with a verdict of their own. */
struct phase phase_between(const struct findings *findings, size_t first, size_t end);

static inline double lost_ns(const struct loss *loss)
{
	double sum = 0;

	for (int cause = 0; cause < NR_CAUSES; cause++)
		sum += loss->ns[cause];
	return sum;
}

/* NR_CAUSES if nothing was lost. */
static inline enum cause largest_cause(const struct loss *loss)
{
	enum cause largest = CAUSE_SLOW_CALLS;

	for (int cause = 0; cause < NR_CAUSES; cause++)
		if (loss->ns[cause] > loss->ns[largest])
			largest = cause;
	return loss->ns[largest] > 0 ? largest : NR_CAUSES;
}

/* Of the moment as it would have been without the agent. */
static inline double share_of_moment(const struct moment *moment, double ns)
{
	return ratio(ns, fmax(moment->length_ns - moment->loss.agent_ns,
			      lost_ns(&moment->loss) / MAX_LOST));
}

/* phases.c */
void find_phases(struct findings *findings);
/* The slowed phase that lost most, if the whole run's verdict hides it; or NULL. */
const struct phase *hidden_phase(const struct findings *findings);

/*
 * align.c: for each of @from's intervals, and for its end, the interval of @to in
 * which the program was at the same point. To be freed.
 */
size_t *align_runs(const struct findings *from, const struct findings *to);

#endif
