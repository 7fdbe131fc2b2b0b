// SPDX-License-Identifier: GPL-2.0
/* Crops, resamples and smooths. A value holds over its step, so a new one is a mean. */
#include "base/arithmetic.h"
#include "base/table.h"
#include "trace/trace.h"

/* Of a step: what is left over by rounding is no step of its own. */
#define SLIVER 1e-6

/* Running sums, by which a mean over any span takes no longer than finding its ends. */
struct integral {
	const struct trace *trace;
	const double *values;
	double *areas, *lengths; /* up to each edge, of the steps that were measured */
};

static struct integral integrate(const struct trace *trace, const struct series *series)
{
	struct integral sums = { trace, series->values,
				 xcalloc(trace->nr_steps + 1, sizeof(double)),
				 xcalloc(trace->nr_steps + 1, sizeof(double)) };

	for (size_t step = 0; step < trace->nr_steps; step++) {
		bool known = isfinite(series->values[step]);
		double length = known ? trace->edges[step + 1] - trace->edges[step] : 0;

		sums.areas[step + 1] =
			sums.areas[step] + (known ? series->values[step] * length : 0);
		sums.lengths[step + 1] = sums.lengths[step] + length;
	}
	return sums;
}

static size_t step_at(const struct trace *trace, double time)
{
	size_t low = 0, high = trace->nr_steps - 1;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (trace->edges[middle + 1] <= time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void add_up_to(const struct integral *sums, double time, double sign, double *area,
		      double *length)
{
	const double *edges = sums->trace->edges;
	size_t step = step_at(sums->trace, time);
	double part = isfinite(sums->values[step]) ?
			      clamp(time, edges[step], edges[step + 1]) - edges[step] :
			      0;

	*area += sign * (sums->areas[step] + (part ? sums->values[step] * part : 0));
	*length += sign * (sums->lengths[step] + part);
}

static double mean_of(const struct integral *sums, double from, double to)
{
	size_t step = step_at(sums->trace, from);
	double area = 0, length = 0;

	/* Exactly, so that equal values stay equal. */
	if (to <= sums->trace->edges[step + 1])
		return sums->values[step];
	add_up_to(sums, to, 1, &area, &length);
	add_up_to(sums, from, -1, &area, &length);
	return length > SLIVER * (to - from) ? area / length : NAN;
}

/* The means over @nr spans, each given by two of @bounds that lie @gap apart. To be freed. */
static double *means_over(const struct trace *trace, const struct series *series,
			  const double *bounds, size_t gap, size_t nr)
{
	struct integral sums = integrate(trace, series);
	double *means = xcalloc(nr, sizeof(*means));

	for (size_t i = 0; i < nr; i++)
		means[i] = mean_of(&sums, bounds[i], bounds[i + gap]);
	free(sums.areas);
	free(sums.lengths);
	return means;
}

double mean_between(const struct trace *trace, const struct series *series, double from, double to)
{
	double *means = means_over(trace, series, (double[]){ from, to }, 1, 1), mean = *means;

	free(means);
	return mean;
}

static void replace_values(struct trace *trace, const double *bounds, size_t gap, size_t nr)
{
	for_each_row(series, &trace->series) {
		double *values = means_over(trace, series, bounds, gap, nr);

		free(series->values);
		series->values = values;
	}
}

char *resample(struct trace *trace, double from, double to, double step)
{
	double end = trace->edges[trace->nr_steps];
	TABLE_OF(double) edges = { 0 };

	to = fmin(to, end);
	if (from >= to)
		return xasprintf("nothing lies from %g s to %g s: the run took %g s", from, to,
				 end);
	if (step && (to - from) / step > MAX_STEPS)
		return xasprintf("steps of %g s would be more than %d", step, MAX_STEPS);
	push_row(&edges, from);
	while (step && from + step * ((double)edges.nr + SLIVER) < to)
		push_row(&edges, from + step * (double)edges.nr);
	for (size_t i = 0; !step && i < trace->nr_steps; i++)
		if (trace->edges[i] > edges.rows[edges.nr - 1] && trace->edges[i] < to)
			push_row(&edges, trace->edges[i]);
	push_row(&edges, to);

	replace_values(trace, edges.rows, 1, edges.nr - 1);
	free(trace->edges);
	trace->edges = edges.rows;
	trace->nr_steps = edges.nr - 1;
	return NULL;
}

void smooth(struct trace *trace, double width)
{
	size_t nr = trace->nr_steps;
	double *bounds = xcalloc(2 * nr, sizeof(*bounds));

	for (size_t step = 0; step < nr; step++) {
		double middle = (trace->edges[step] + trace->edges[step + 1]) / 2;

		bounds[step] = fmax(*trace->edges, middle - width / 2);
		bounds[nr + step] = fmin(trace->edges[nr], middle + width / 2);
	}
	replace_values(trace, bounds, nr, nr);
	free(bounds);
}
