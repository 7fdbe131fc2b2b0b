/* SPDX-License-Identifier: GPL-2.0 */
/* What was done and lost in a stretch of the run. */
#ifndef MODEL_TIME_MOMENT_H
#define MODEL_TIME_MOMENT_H

#include "model/range.h"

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
	enum cause largest = 0;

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

#endif
