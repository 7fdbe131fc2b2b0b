// SPDX-License-Identifier: GPL-2.0
/*
 * Hot small objects that lie among cold ones of other sizes. An allocator with
 * size classes would pack them into fewer lines (cache_locality) and fewer pages
 * (tlb). Gaps that the program's own frees left stay under any allocator.
 */
#include "model/stalls.h"

/* One page's neighbours say little; this many say enough. */
#define MIN_OBSERVATIONS 8

/* Of the live bytes near these objects, the share that is of their own size. */
static double density_of(struct stalls alike)
{
	double sum = 0, nr = 0;

	for_each_row(stall, &alike) {
		const struct access_row *row = stall->row;

		if (row->like_bytes <= 0 || row->unlike_bytes == NONE)
			continue;
		sum += log((double)row->like_bytes /
			   ((double)row->like_bytes + (double)row->unlike_bytes));
		nr++;
	}
	return nr >= MIN_OBSERVATIONS ? exp(sum / nr) : 1;
}

static double stalled_on_heap_ns(struct stalls stalls)
{
	double sum = 0;

	for_each_row(stall, &stalls)
		sum += on_heap(stall) ? stall->ns : 0;
	return sum;
}

static void judge_size(const struct estimate *estimate, const struct process_account *process,
		       struct stalls alike, double coldness)
{
	double size = (double)alike.rows->row->object_size, density = density_of(alike);
	struct footprint now = process->footprint, packed;
	double cache_gain_ns, tlb_gain_ns;

	packed.lines = now.lines * clamp(size / LINE_BYTES, density, 1);
	packed.pages = fmax(now.pages * density, packed.lines * LINE_BYTES / PAGE_BYTES);
	cache_gain_ns = cache_ns(estimate, now.lines) - cache_ns(estimate, packed.lines);
	tlb_gain_ns = tlb_ns(estimate, now.pages) - tlb_ns(estimate, packed.pages);

	for_each_row(stall, &alike) {
		const struct access_row *row = stall->row;
		/* A walk in order is prefetched once it is packed, and reads fewer bytes even now.
		 */
		bool in_order = row->twin_distance != NONE;
		double gain = in_order ? 1 - fmax(density,
						  size / fmax(size, (double)row->twin_distance)) :
					 ratio(cache_gain_ns + tlb_gain_ns, load_ns(estimate, now));

		/* The curves are for dependent loads, and independent ones overlap. */
		if (on_heap(stall))
			blame(stall, tlb_gain_ns > cache_gain_ns ? CAUSE_TLB : CAUSE_CACHE_LOCALITY,
			      gain * coldness * BY_SCENARIO(estimate, 0.5, 1, 1.25));
	}
}

void find_dilution(const struct estimate *estimate, struct process_account *process)
{
	double total_ns = stalled_on_heap_ns(process->stalls);
	struct stalls rest = process->stalls;

	sort_rows(&rest, by_object_size);
	while (rest.nr) {
		struct stalls alike = next_group(&rest, by_object_size);
		/* The neighbours are cold only if this size takes most of the stalls. */
		double coldness = 2 * ratio(stalled_on_heap_ns(alike), total_ns) - 1;

		if (coldness > 0)
			judge_size(estimate, process, alike, coldness);
	}
}
