// SPDX-License-Identifier: GPL-2.0
/* What a load costs over a given amount of memory, between the points of the calibration. */
#include <string.h>

#include "model/memory/latency.h"

/* More memory is never faster, whatever noise the calibration caught. */
static double curve_ns(const double points[static NR_SPANS], double bytes)
{
	double position = clamp(log2(fmax(1, bytes) / SPAN_BYTES(0)) / 2, 0, NR_SPANS - 1);
	int below = (int)position;
	double low = INFINITY, high = INFINITY;

	for (int span = NR_SPANS - 1; span >= below; span--) {
		high = low;
		low = fmin(low, points[span]);
	}
	return isfinite(high) ? low * pow(ratio(high, low), position - below) : low;
}

static double small_page_ns(const struct calibration_row *costs, double pages)
{
	return fmax(0, curve_ns(costs->sparse_ns, pages * PAGE_BYTES) -
			       curve_ns(costs->dense_ns, pages * LINE_BYTES));
}

double tlb_ns(const struct accounts *accounts, double pages)
{
	const char *mode = accounts->profile->run.rows->thp_mode;
	/* The kernel may have given the heap huge pages unasked. */
	double small = mode && !strcmp(mode, "always") ? BY_SCENARIO(accounts, 0, 0.25, 1) : 1;

	return small * small_page_ns(accounts->costs, pages);
}

double cache_ns(const struct accounts *accounts, double lines)
{
	const struct calibration_row *costs = accounts->costs;

	return fmax(curve_ns(costs->dense_ns, 0),
		    curve_ns(costs->dense_ns, lines * LINE_BYTES) -
			    small_page_ns(costs, lines * LINE_BYTES / PAGE_BYTES));
}

double load_ns(const struct accounts *accounts, struct footprint footprint)
{
	return cache_ns(accounts, footprint.lines) + tlb_ns(accounts, footprint.pages);
}

/* Prefetching hides the same part of a miss at each level, and the program's work hides more. */
double ordered_load_ns(const struct accounts *accounts, struct footprint footprint)
{
	const struct calibration_row *costs = accounts->costs;
	double hit_ns = cache_ns(accounts, 0);
	double exposed =
		ratio(costs->stream_ns - hit_ns, curve_ns(costs->dense_ns, INFINITY) - hit_ns);

	return hit_ns + clamp(exposed * BY_SCENARIO(accounts, 1.5, 0.5, 0.25), 0, 1) *
				(load_ns(accounts, footprint) - hit_ns);
}
