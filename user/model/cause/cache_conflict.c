// SPDX-License-Identifier: GPL-2.0
/* Hot objects of one size that the allocator's alignment piles into a few cache sets. */
#include "base/sizes.h"
#include "model/cause/cause.h"
#include "model/memory/latency.h"

/* The set is in the address's low bits only as far as paging leaves them alone. */
#define MAX_SETS ((int)(PAGE_BYTES / LINE_BYTES))
/* Objects that use more of the sets than this lose less than other layouts would cost. */
#define CROWDED_SHARE 0.1
/* A conflict evicts lines that would be used again, so some must be sampled again. */
#define MIN_REPEATS 4
/* A sweep is a tight loop, with this share of all time in one instruction. */
#define SWEEP_SHARE 0.25
/* An object this small has no columns to sweep. */
#define MAX_UNSWEPT_BYTES ((int64_t)(2 * LINE_BYTES))
/* A pointer further into an object than this may be a cursor of its own. */
#define MAX_HEADER_BYTES ((int64_t)LINE_BYTES)
/* The last-level cache hashes addresses, so a conflict costs at most a load from this span. */
#define HASHED_FROM_BYTES (4 * MIB)

/*
 * From the chance that two objects' sampled lines share a set; 1 if there are too few to tell.
 * Objects that are used @in_step collide if their starts do.
 */
static double share_of_sets(const struct calibration_row *costs, struct stalls rest, bool in_step)
{
	size_t nr_sets = (size_t)clamp(costs->l1_sets, 1, MAX_SETS);
	double counts[MAX_SETS] = { 0 }, nr = 0, pairs = 0, repeats = 0;

	sort_rows(&rest, by_object);
	while (rest.nr) {
		struct stalls object = next_group(&rest, by_object);
		const struct access_row *row = object.rows->row;

		if (!on_heap(object.rows))
			continue;
		pairs += counts[(in_step ? row->object : row->address) / LINE_BYTES % nr_sets]++;
		for_each_row(stall, &object)
			repeats += samples_in(stall);
		repeats--;
		nr++;
	}
	if (nr <= costs->l1_ways || !pairs || repeats < MIN_REPEATS)
		return 1;
	return fmin(1, nr * (nr - 1) / 2 / pairs / (double)nr_sets);
}

/* The program asked for the alignment, and every allocator would have given it. */
static bool asked_for_alignment(const struct process_account *process, int64_t size)
{
	return process->aligned_calls[size_class_of(size)] >
	       process->allocations[size_class_of(size)] / 2;
}

static bool is_swept(struct stalls alike)
{
	double swept = 0, known = 0;

	if (alike.rows->row->object_size <= MAX_UNSWEPT_BYTES)
		return false;
	for_each_row(stall, &alike) {
		swept += stall->row->in_step == 1 && stall->row->pointer_offset < MAX_HEADER_BYTES;
		known += stall->row->in_step != NONE;
	}
	return swept > known / 2;
}

/* The recorder recognises only the plainest loops. */
static bool may_be_swept(const struct process_account *process, struct stalls rest)
{
	sort_rows(&rest, by_code);
	while (rest.nr)
		if (stalled_ns(next_group(&rest, by_code)) > SWEEP_SHARE * process->cpu_ns)
			return true;
	return false;
}

/* A sweep needs one line of each object at a time, and one page. */
static struct footprint sweep_footprint(const struct accounts *accounts, struct stalls alike)
{
	double nr_objects;

	sort_rows(&alike, by_object);
	nr_objects = count_distinct(accounts, alike, by_object);
	return (struct footprint){ nr_objects, nr_objects };
}

static void judge_size(const struct accounts *accounts, const struct process_account *process,
		       struct stalls alike, struct claim *claim)
{
	int64_t size = alike.rows->row->object_size;
	double share = share_of_sets(accounts->costs, alike, false), avoidable;
	bool swept = is_swept(alike);
	struct footprint spread, piled;

	if (swept || (accounts->scenario == SCENARIO_HIGH && may_be_swept(process, alike)))
		share = fmin(share, share_of_sets(accounts->costs, alike, true));
	/* Neighbours of a smaller size would fill the other sets, had they been sampled. */
	share = fmax(share, ratio(LINE_BYTES, (double)size));
	if (size == NONE || share > CROWDED_SHARE || asked_for_alignment(process, size))
		return;
	spread = swept ? sweep_footprint(accounts, alike) : footprint_of(accounts, alike);
	/* Lines that were not sampled may leave no room for the spread ones. */
	spread.lines *= BY_SCENARIO(accounts, 4, 1, 1);
	piled = spread;
	piled.lines = clamp(spread.lines / share, spread.lines,
			    fmax(spread.lines, (double)HASHED_FROM_BYTES / LINE_BYTES));
	/* These take more of the cache than their number says. */
	claim->cache_lines = fmax(claim->cache_lines, piled.lines);
	avoidable = 1 - ratio(load_ns(accounts, spread), load_ns(accounts, piled));
	for_each_row(stall, &alike)
		if (on_heap(stall))
			claim->avoidable[stall->id] = avoidable * BY_SCENARIO(accounts, 0.5, 1, 1);
}

static struct claim claim(const struct accounts *accounts, const struct process_stalls *stalls)
{
	struct claim result = { .avoidable = xcalloc(stalls->nr, sizeof(*result.avoidable)) };
	struct stalls all = sorted_copy(stalls, by_object_size), rest = all;

	while (rest.nr)
		judge_size(accounts, stalls->process, next_group(&rest, by_object_size), &result);
	free(all.rows);
	return result;
}

const struct cause_type cache_conflict_cause = {
	.id = "cache_conflict",
	.stage = STAGE_USE,
	.cure = STRENGTH_STAGGERS_BLOCKS,
	.needs = NEEDS_TIMER | NEEDS_OBJECT_MAP,
	.claim = claim,
};
