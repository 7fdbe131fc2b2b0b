// SPDX-License-Identifier: GPL-2.0
/*
 * cache_locality: the program walks objects in the order that it allocated them,
 * and the allocator put them far apart. Laid out in that order they would have
 * been prefetched. A walk in any other order misses under every allocator.
 */
#include "memperf/object_map.h"
#include "model/stalls.h"

/* That a companion's stamp is within one of the object's by luck. */
#define CHANCE_TWIN (3.0 / MEMPERF_NR_STAMPS)
/* A page that was filled in order has few breaks in its stamps. */
#define IN_ORDER_SHARE 0.9
/*
 * Prefetching needs a long run. A walk in order has a twin at nearly every step, while a
 * search in a tree that was built in order has one on the last few levels only.
 */
#define SEARCH_TWIN_SHARE 0.6
#define WALK_TWIN_SHARE 0.9
/* Prefetchers follow strides up to about this. */
#define PREFETCHED_BYTES 2048
/* Past this, what they fetch ahead of an irregular walk is seldom what it needs next. */
#define NEARBY_BYTES (8 * LINE_BYTES)

/*
 * Only the nearest twin is recorded, so an object is seen to be far from the next
 * only if it is far from the one before as well. Each that is stands for more.
 */
#define FAR_WEIGHT(estimate) BY_SCENARIO(estimate, 0.7, 1.5, 2)

static double farness(const struct estimate *estimate, const struct access_row *row)
{
	double order = ratio((double)row->nr_ordered_pairs, (double)row->nr_pairs);

	/* The allocator put each block next to the last: it is the program that strides. */
	if (order >= IN_ORDER_SHARE)
		return 0;
	if (row->twin_distance > PREFETCHED_BYTES)
		return FAR_WEIGHT(estimate);
	if ((double)row->twin_distance <= 2 * (double)row->object_size + LINE_BYTES)
		return 0;
	/* A short hop is a regular stride only as far as its page was filled in order. */
	if ((double)row->twin_distance > NEARBY_BYTES)
		return (1 - order) * BY_SCENARIO(estimate, 0, 1.5, 2);
	return BY_SCENARIO(estimate, 0, 0, 0.3);
}

static double likeness_to_walk(const struct estimate *estimate, double twin_share)
{
	double likeness = clamp(
		(twin_share - SEARCH_TWIN_SHARE) / (WALK_TWIN_SHARE - SEARCH_TWIN_SHARE), 0, 1);

	/* An interpreter's instruction may walk and search by turns. */
	return BY_SCENARIO(estimate, likeness * likeness, likeness, 1);
}

/* The share of one instruction's stalls that scattering explains, and luck does not. */
static double scattered_share(const struct estimate *estimate, struct stalls code)
{
	double sum = 0, nr = 0, by_chance = 0, with_companions = 0, with_twins = 0;

	for_each_row(stall, &code) {
		/* Hardware samples have no registers, so finding no companion says nothing. */
		if (stall->row->like_bytes == NONE ||
		    (from_hardware(stall) && !stall->row->nr_companions))
			continue;
		sum += farness(estimate, stall->row);
		by_chance += CHANCE_TWIN * (double)stall->row->nr_companions;
		with_companions += stall->row->nr_companions > 0;
		with_twins += stall->row->twin_distance != NONE;
		nr++;
	}
	by_chance += sqrt(by_chance) * BY_SCENARIO(estimate, 3, 1, 0);
	return clamp(ratio(sum - by_chance * FAR_WEIGHT(estimate), nr), 0, 1) *
	       likeness_to_walk(estimate, ratio(with_twins, with_companions));
}

void find_scattering(const struct estimate *estimate, struct process_account *process)
{
	double avoidable = 1 - ratio(ordered_load_ns(estimate, process->footprint),
				     load_ns(estimate, process->footprint));
	struct stalls rest = process->stalls;

	sort_rows(&rest, by_code);
	while (rest.nr) {
		struct stalls code = next_group(&rest, by_code);
		double share = scattered_share(estimate, code);

		for_each_row(stall, &code)
			if (on_heap(stall) && stall->row->object_size <= MEMPERF_SMALL_MAX)
				blame(stall, CAUSE_CACHE_LOCALITY, avoidable * share);
	}
}
