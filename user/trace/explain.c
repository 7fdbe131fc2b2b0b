// SPDX-License-Identifier: GPL-2.0
/* Ranks the metrics by how they correlate with one, each at the lag that fits it best. */
#include "base/arithmetic.h"
#include "base/covariance.h"
#include "base/table.h"
#include "trace/trace.h"

/* A correlation over fewer steps is chance. */
#define MIN_STEPS 8
/* Of the steps. Longer lags leave too few to compare. */
#define MAX_LAG_SHARE 0.15
#define MAX_LAG_STEPS 64
/* Some lag always fits a little better by chance. One must do better than none by this much. */
#define LAG_MARGIN 0.05
/* A spread below this share of the mean is rounding. */
#define FLAT 1e-6

/* Pearson's, with @other moved @lag steps later. NAN if either is flat, or too little is left. */
static double correlate(const struct trace *trace, const double *subject, const double *other,
			long lag)
{
	struct covariance sums = { 0 };
	long nr = (long)trace->nr_steps;

	for (long step = MAX(lag, 0); step < nr && step - lag < nr; step++)
		if (isfinite(subject[step]) && isfinite(other[step - lag]))
			covariance_add(&sums, subject[step], other[step - lag]);
	if (sums.nr < MIN_STEPS || sqrt(sums.xx / sums.nr) <= FLAT * fabs(sums.mean_x) ||
	    sqrt(sums.yy / sums.nr) <= FLAT * fabs(sums.mean_y))
		return NAN;
	return sums.xy / sqrt(sums.xx * sums.yy);
}

static struct relation relate(const struct trace *trace, const struct series *subject,
			      const struct series *other)
{
	double step = (trace->edges[trace->nr_steps] - *trace->edges) / (double)trace->nr_steps;
	long max_lag = (long)fmin(MAX_LAG_STEPS, MAX_LAG_SHARE * (double)trace->nr_steps);
	struct relation best = { other, correlate(trace, subject->values, other->values, 0), 0 };
	double to_beat = fabs(best.correlation) + LAG_MARGIN;

	/* The nearest first: in a cycle, lags a period apart fit alike. */
	for (long distance = 1; distance <= max_lag; distance++) {
		for (long lag = distance; lag >= -distance; lag -= 2 * distance) {
			double correlation = correlate(trace, subject->values, other->values, lag);
			bool is_adjacent = best.lag && fabs(best.lag / step - (double)lag) < 1.5;

			if (fabs(correlation) > (is_adjacent ? fabs(best.correlation) : to_beat)) {
				best = (struct relation){ other, correlation, (double)lag * step };
				to_beat = fabs(correlation) + LAG_MARGIN;
			}
		}
	}
	return best;
}

static int stronger_first(const void *a, const void *b)
{
	return larger_first(fabs(((const struct relation *)a)->correlation),
			    fabs(((const struct relation *)b)->correlation));
}

char *explain(const struct trace *trace, const char *name, struct explanation *explanation)
{
	struct series *subject = NULL;
	char *error = find_series(trace, name, &subject);

	if (error)
		return error;
	if (trace->nr_steps < MIN_STEPS)
		return xasprintf("explaining needs %d steps, and there are %zu", MIN_STEPS,
				 trace->nr_steps);
	if (isnan(correlate(trace, subject->values, subject->values, 0)))
		return xasprintf("%s %s, so nothing can explain it", name,
				 is_measured(trace, subject) ? "does not vary" :
							       "was not measured");
	explanation->subject = subject;
	for_each_row(other, &trace->series) {
		struct relation relation = relate(trace, subject, other);

		if (other != subject && !isnan(relation.correlation) && is_notable(trace, other))
			*add_row(explanation) = relation;
	}
	sort_rows(explanation, stronger_first);
	return NULL;
}
