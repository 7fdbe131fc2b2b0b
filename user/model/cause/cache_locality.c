// SPDX-License-Identifier: GPL-2.0
/*
 * Hot lines are mostly filled with cold objects (memory/dilution.c), or objects are
 * scattered: the program walks them in the order that it allocated them, and the
 * allocator put them far apart. Laid out in that order they would have been
 * prefetched. A walk in any other order misses under every allocator.
 *
 * An object's successor is one from the same call that the program uses with it,
 * and that was allocated just after it or just before.
 */
#include "model/cause/cause.h"
#include "model/memory/dilution.h"
#include "model/memory/latency.h"

/* That an object used with another seems, by luck, to be allocated within a tick of it. */
#define CHANCE_SUCCESSOR (3.0 / NR_ALLOCATION_TICKS)
/* A page that was filled in order has few neighbours that were allocated apart. */
#define IN_ORDER_SHARE 0.9
/*
 * Prefetching needs a long run. A walk in order finds a successor at nearly every step, while a
 * search in a tree that was built in order has one on the last few levels only.
 */
#define SEARCH_SUCCESSOR_SHARE 0.6
#define WALK_SUCCESSOR_SHARE 0.9
/* Prefetchers follow strides up to about this. */
#define PREFETCHED_BYTES 2048
/* Past this, what they fetch ahead of an irregular walk is seldom what it needs next. */
#define NEARBY_BYTES (8 * LINE_BYTES)

/*
 * Only the nearest successor is recorded, so an object is seen to be far from the next
 * only if it is far from the one before as well. Each that is stands for more.
 */
#define FAR_WEIGHT(accounts) BY_SCENARIO(accounts, 0.7, 1.5, 2)

static double farness(const struct accounts *accounts, const struct access_row *row)
{
	double order = ratio((double)row->nr_ordered_pairs, (double)row->nr_pairs);

	/* The allocator put each block next to the last: it is the program that strides. */
	if (order >= IN_ORDER_SHARE)
		return 0;
	if (row->successor_distance > PREFETCHED_BYTES)
		return FAR_WEIGHT(accounts);
	if ((double)row->successor_distance <= 2 * (double)row->object_size + LINE_BYTES)
		return 0;
	/* A short hop is a regular stride only as far as its page was filled in order. */
	if ((double)row->successor_distance > NEARBY_BYTES)
		return (1 - order) * BY_SCENARIO(accounts, 0, 1.5, 2);
	return BY_SCENARIO(accounts, 0, 0, 0.3);
}

static double likeness_to_walk(const struct accounts *accounts, double successor_share)
{
	double likeness = clamp((successor_share - SEARCH_SUCCESSOR_SHARE) /
					(WALK_SUCCESSOR_SHARE - SEARCH_SUCCESSOR_SHARE),
				0, 1);

	/* An interpreter's instruction may walk and search by turns. */
	return BY_SCENARIO(accounts, likeness * likeness, likeness, 1);
}

/* The share of one instruction's stalls that scattering explains, and luck does not. */
static double scattered_share(const struct accounts *accounts, struct stalls code)
{
	double sum = 0, nr = 0, by_chance = 0, with_companions = 0, with_successors = 0;

	for_each_row(stall, &code) {
		/* Hardware samples have no registers, so finding no companion says nothing. */
		if (!has_placement(stall->row) ||
		    (from_hardware(stall) && !stall->row->nr_companions))
			continue;
		sum += farness(accounts, stall->row);
		by_chance += CHANCE_SUCCESSOR * (double)stall->row->nr_companions;
		with_companions += stall->row->nr_companions > 0;
		with_successors += stall->row->successor_distance != NONE;
		nr++;
	}
	by_chance += sqrt(by_chance) * BY_SCENARIO(accounts, 3, 1, 0);
	return clamp(ratio(sum - by_chance * FAR_WEIGHT(accounts), nr), 0, 1) *
	       likeness_to_walk(accounts, ratio(with_successors, with_companions));
}

static struct claim claim(const struct accounts *accounts, const struct process_stalls *stalls)
{
	double *avoidable = saved_by_packing(accounts, stalls, FEWER_LINES);
	double saved_by_order = 1 - ratio(ordered_load_ns(accounts, stalls->footprint),
					  load_ns(accounts, stalls->footprint));
	struct stalls all = sorted_copy(stalls, by_code), rest = all;

	while (rest.nr) {
		struct stalls code = next_group(&rest, by_code);
		double saved = saved_by_order * scattered_share(accounts, code);

		for_each_row(stall, &code)
			if (on_heap(stall) && stall->row->object_size <= SMALL_OBJECT_BYTES)
				avoidable[stall->id] = fmax(avoidable[stall->id], saved);
	}
	free(all.rows);
	return (struct claim){ .avoidable = avoidable };
}

const struct cause_type cache_locality_cause = {
	.id = "cache_locality",
	.stage = STAGE_USE,
	.cure = STRENGTH_PACKS_BLOCKS,
	.needs = NEEDS_TIMER | NEEDS_OBJECT_MAP,
	.claim = claim,
};
