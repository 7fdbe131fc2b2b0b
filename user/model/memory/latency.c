// SPDX-License-Identifier: GPL-2.0
/* What a load costs over a given amount of memory, in the caches and in the TLB. */
#include <string.h>

#include "model/memory/latency.h"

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
