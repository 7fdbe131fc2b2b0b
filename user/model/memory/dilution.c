// SPDX-License-Identifier: GPL-2.0
/*
 * Hot small objects that lie among cold ones of other sizes. An allocator with
 * size classes would pack them into fewer lines (cache_locality) and fewer pages
 * (tlb). Gaps that the program's own frees left stay under any allocator.
 */
#include "model/memory/dilution.h"
#include "model/memory/latency.h"

/* One page's neighbours say little; this many say enough. */
#define MIN_OBSERVATIONS 8
/* A kind of miss that is rarer than this, in so many samples, is not what the objects wait for. */
#define RARE_MISS_SHARE 0.05
#define MIN_HARDWARE_MISSES 60

/* Size classes are at most a quarter apart, and no finer than the alignment. */
static bool is_same_class(enum bin bin, int64_t size)
{
	return bin <= BIN_32_BYTES ? bin <= bin_of((size / 4 + 8) & ~7, size) : bin <= BIN_QUARTER;
}

/* Of the live bytes near these objects, the share that is of their own size. */
static double density_of(struct stalls alike)
{
	double sum = 0, nr = 0;

	for_each_row(stall, &alike) {
		double all = 0, same_class = 0;

		for (int bin = 0; bin < NR_BINS; bin++) {
			all += or_zero(stall->row->neighbour_bytes[bin]);
			if (is_same_class(bin, stall->row->object_size))
				same_class += or_zero(stall->row->neighbour_bytes[bin]);
		}
		if (!same_class)
			continue;
		sum += log(same_class / all);
		nr++;
	}
	return nr >= MIN_OBSERVATIONS ? exp(sum / nr) : 1;
}

/* What some stalls on the heap add up to, by each producer. */
struct burden {
	double ns, misses;
};

static struct burden burden_of(struct stalls stalls)
{
	struct burden sum = { 0 };

	for_each_row(stall, &stalls) {
		if (!on_heap(stall))
			continue;
		sum.ns += stall->ns;
		sum.misses += from_hardware(stall) ? samples_in(stall) : 0;
	}
	return sum;
}

/* The calibration says which misses to expect from so much memory. Hardware can overrule it. */
static bool is_ruled_out(struct stalls alike, enum event event)
{
	double nr = 0, nr_such = 0;

	for_each_row(stall, &alike) {
		if (stall->row->events[event] == NONE)
			continue;
		nr += samples_in(stall);
		nr_such += (double)stall->row->events[event];
	}
	return nr >= MIN_HARDWARE_MISSES && nr_such < RARE_MISS_SHARE * nr;
}

static void judge_size(const struct accounts *accounts, struct footprint now, struct stalls alike,
		       double dominance, enum packing_gain wanted, double *avoidable)
{
	double size = (double)alike.rows->row->object_size, density = density_of(alike);
	struct footprint packed;
	double cache_gain_ns, tlb_gain_ns;

	packed.lines = now.lines * clamp(size / LINE_BYTES, density, 1);
	packed.pages = fmax(now.pages * density, packed.lines * LINE_BYTES / PAGE_BYTES);
	cache_gain_ns = cache_ns(accounts, now.lines) - cache_ns(accounts, packed.lines);
	tlb_gain_ns = tlb_ns(accounts, now.pages) - tlb_ns(accounts, packed.pages);
	if (is_ruled_out(alike, EVENT_L1_MISS))
		cache_gain_ns = 0;
	if (is_ruled_out(alike, EVENT_TLB_MISS))
		tlb_gain_ns = 0;
	if (wanted != (tlb_gain_ns > cache_gain_ns ? FEWER_PAGES : FEWER_LINES))
		return;

	for_each_row(stall, &alike) {
		const struct access_row *row = stall->row;
		/* A walk in order is prefetched once it is packed, and reads fewer bytes even now.
		 */
		bool in_order = row->successor_distance != NONE;
		double gain = in_order ?
				      1 - fmax(density,
					       size / fmax(size, (double)row->successor_distance)) :
				      ratio(cache_gain_ns + tlb_gain_ns, load_ns(accounts, now));

		/* The curves are for dependent loads, and independent ones overlap. */
		if (on_heap(stall))
			avoidable[stall->id] =
				gain * dominance * BY_SCENARIO(accounts, 0.5, 1, 1.25);
	}
}

double *saved_by_packing(const struct accounts *accounts, const struct process_stalls *stalls,
			 enum packing_gain wanted)
{
	struct stalls all = sorted_copy(stalls, by_object_size), rest = all;
	double *avoidable = xcalloc(stalls->nr, sizeof(*avoidable));
	struct burden total = burden_of(all);

	while (rest.nr) {
		struct stalls alike = next_group(&rest, by_object_size);
		struct burden own = burden_of(alike);
		double share = total.misses >= MIN_HARDWARE_MISSES ? own.misses / total.misses :
								     ratio(own.ns, total.ns);
		/* The neighbours are cold only as far as this size takes most of the stalls. */
		double dominance = 2 * share - 1;

		if (dominance > 0)
			judge_size(accounts, stalls->footprint, alike, dominance, wanted,
				   avoidable);
	}
	free(all.rows);
	return avoidable;
}
