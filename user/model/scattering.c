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
/* Prefetchers follow strides up to about this. */
#define PREFETCHED_BYTES 2048
/* Blocks shuffled within a span this small are soon all used, so each line misses only once. */
#define NEARBY_BYTES 65536

static double farness(const struct estimate *estimate, const struct access_row *row)
{
	if (row->twin_distance == NONE || row->twin_distance <= PREFETCHED_BYTES)
		return 0;
	if (row->twin_distance <= NEARBY_BYTES)
		return BY_SCENARIO(estimate, 0, 0.5, 1);
	return BY_SCENARIO(estimate, 0.6, 1, 1);
}

/* The share of one instruction's far twins that luck does not explain. */
static double beyond_chance(const struct estimate *estimate, struct stalls code)
{
	double nr_far = 0, expected = 0;

	for_each_row(stall, &code) {
		nr_far += stall->row->twin_distance > PREFETCHED_BYTES;
		expected += CHANCE_TWIN * (double)stall->row->nr_companions;
	}
	expected += sqrt(expected) * BY_SCENARIO(estimate, 3, 1, 0);
	return ratio(fmax(0, nr_far - expected), nr_far);
}

void find_scattering(const struct estimate *estimate, struct process_account *process)
{
	double avoidable = 1 - ratio(ordered_load_ns(estimate, process->footprint),
				     load_ns(estimate, process->footprint));
	struct stalls rest = process->stalls;

	sort_rows(&rest, by_code);
	while (rest.nr) {
		struct stalls code = next_group(&rest, by_code);
		double real = beyond_chance(estimate, code);

		for_each_row(stall, &code)
			blame(stall, CAUSE_CACHE_LOCALITY,
			      avoidable * real * farness(estimate, stall->row));
	}
}
