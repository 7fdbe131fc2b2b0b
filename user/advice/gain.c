// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "advice/gain.h"
#include "model/range.h"

/* Of the loss to a cause, what a setting wins back. Memory that is kept faults no more. */
static const struct range KEEPING_WINS = { 0.8, 1, 1 };
static const struct range CACHING_WINS = { 0, 0.8, 1 };
static const struct range ARENAS_WIN = { 0.5, 0.9, 1 };
static const struct range HUGE_PAGES_WIN = { 0, 0.7, 1 };
/* Without a cache, a block goes back to the arena of the thread that allocated it. */
static const struct range RETURNING_WINS = { 0.3, 0.9, 1 };
/* Merging undoes scattering, and not the mixing of sizes. */
static const struct range MERGING_WINS = { 0, 0.5, 1 };

/* Every allocator's threads cache blocks up to this size. */
#define SMALL_BYTES 1024
/* A heap whose frees are fewer than this share of its allocations has not aged. */
#define AGED_FREES 0.25
/* Of the time lost to scattering, about this much is the TLB's. */
#define WALK_SHARE 0.2
/* Of a first touch, about this much is the trap, and the rest is zeroing the page. */
#define TRAP_SHARE 0.7
/* A smaller heap would hardly fill a huge page. */
#define MIN_HUGE_HEAP_BYTES (2 * HUGE_PAGE_BYTES)
/* Large blocks swing the heap too, so bursts of small ones may hide behind them. */
#define MIN_BURST_SHARE 0.2
/* A heap that is never trimmed ends up this much above its old peak, through its gaps. */
#define KEPT_GROWTH 0.25
/* With this many bytes requested for each that is resident, most are never touched. */
#define UNTOUCHED_FACTOR 2

/* Nothing, if it was not measured. */
static struct range loss_to(const struct findings *findings, enum cause cause)
{
	for_each_row(finding, &findings->causes)
		if (finding->id == cause)
			return finding->lost;
	return (struct range){ 0 };
}

static double kept_bytes(const struct findings *findings)
{
	return KEPT_GROWTH * or_zero(findings->subject->peak_resident_bytes);
}

/* New pages are zero already, whereas a block that is kept has to be zeroed whole. */
static bool zeroes_untouched_memory(const struct findings *findings)
{
	for_each_row(type, &findings->calls)
		if (type->kind == CALL_CALLOC && type->size_class > size_class_of(MIB) &&
		    type->count > 1)
			return (double)findings->subject->peak_live_bytes >
			       UNTOUCHED_FACTOR * or_zero(findings->subject->peak_resident_bytes);
	return false;
}

static struct remedy_gain keeping_memory(const struct findings *findings)
{
	/* A heap that grew for nothing has kept its memory already. */
	struct range refaults =
		scale_range(loss_to(findings, CAUSE_REFAULTS), 1 - findings->growth_share);
	struct range syscalls = loss_to(findings, CAUSE_SYSCALLS);

	if (zeroes_untouched_memory(findings))
		return (struct remedy_gain){ 0 };
	return (struct remedy_gain){ REMEDY_KEEP_MEMORY,
				     syscalls.mid > refaults.mid ? CAUSE_SYSCALLS : CAUSE_REFAULTS,
				     multiply_ranges(add_ranges(refaults, syscalls), KEEPING_WINS),
				     kept_bytes(findings) };
}

/* The share of the time in calls that went on blocks of this range of sizes. */
static double share_of_calls(const struct findings *findings, uint64_t above, uint64_t up_to)
{
	double all = 0, within = 0;

	for_each_row(type, &findings->calls) {
		all += type->net_ns;
		if (type->size_class <= size_class_of(up_to) &&
		    (!above || type->size_class > size_class_of(above)))
			within += type->net_ns;
	}
	return ratio(within, all);
}

/* A deeper cache helps bursts that fit it, and not a heap that grows for long and then empties. */
static double share_in_bursts(const struct findings *findings, const struct heap_use *run)
{
	const struct interval_row *intervals = findings->profile->intervals.rows;
	double bytes = 0, nr = 0, calls = 0, fitting = 0, room;

	for_each_row(type, &findings->calls) {
		if (type->size_class > size_class_of(SMALL_BYTES))
			continue;
		bytes += (double)type->count * (double)size_class_limit(type->size_class);
		nr += (double)type->count;
	}
	room = CACHE_DEPTH * ratio(bytes, nr) * run->nr_threads;
	for (size_t id = 1; id < findings->moments.nr; id++) {
		double swing = fabs((double)intervals[id].live_bytes -
				    (double)intervals[id - 1].live_bytes);

		calls += findings->moments.rows[id].calls;
		fitting += findings->moments.rows[id].calls * ratio(room, fmax(room, swing));
	}
	return fmax(MIN_BURST_SHARE, ratio(fitting, calls));
}

static struct remedy_gain deeper_caches(const struct findings *findings, const struct heap_use *run,
					const struct tunable *tunable)
{
	struct range calls = loss_to(findings, CAUSE_SLOW_CALLS), bursts = calls, gain;

	bursts.mid *= share_in_bursts(findings, run);
	gain = scale_range(multiply_ranges(bursts, CACHING_WINS),
			   share_of_calls(findings, 0, tunable->cached_bytes));
	if (tunable->max_cached_bytes)
		gain = add_ranges(gain, scale_range(multiply_ranges(calls, CACHING_WINS),
						    share_of_calls(findings, tunable->cached_bytes,
								   tunable->max_cached_bytes)));
	return (struct remedy_gain){ REMEDY_DEEPER_CACHES, CAUSE_SLOW_CALLS, gain, 0 };
}

static struct remedy_gain larger_cache_budget(const struct findings *findings)
{
	struct range loss =
		add_ranges(loss_to(findings, CAUSE_SLOW_CALLS), loss_to(findings, CAUSE_LOCK_WAIT));

	return (struct remedy_gain){ REMEDY_CACHE_BUDGET, CAUSE_SLOW_CALLS,
				     multiply_ranges(loss, CACHING_WINS), 0 };
}

/* It cures passive false sharing only, and every call then takes a lock. */
static struct remedy_gain no_caches(const struct findings *findings)
{
	struct range gain = multiply_ranges(loss_to(findings, CAUSE_FALSE_SHARING), RETURNING_WINS);
	double uncached = ratio(((double)findings->allocations + (double)findings->frees) *
					findings->profile->calibration.rows->shared_call_ns,
				findings->wall_ns);

	if (findings->sharing[SHARING_PASSIVE].cost <= findings->sharing[SHARING_ACTIVE].cost)
		return (struct remedy_gain){ 0 };
	gain = (struct range){ fmax(0, gain.low - uncached), gain.mid - uncached, gain.high };
	return (struct remedy_gain){ REMEDY_NO_CACHES, CAUSE_FALSE_SHARING, gain, 0 };
}

static struct remedy_gain merging_blocks(const struct findings *findings)
{
	struct range gain = multiply_ranges(loss_to(findings, CAUSE_CACHE_LOCALITY), MERGING_WINS);

	if ((double)findings->frees < AGED_FREES * (double)findings->allocations)
		return (struct remedy_gain){ 0 };
	return (struct remedy_gain){ REMEDY_MERGE_BLOCKS, CAUSE_CACHE_LOCALITY, gain, 0 };
}

static struct remedy_gain more_arenas(const struct findings *findings)
{
	struct range gain = multiply_ranges(loss_to(findings, CAUSE_LOCK_WAIT), ARENAS_WIN);

	return (struct remedy_gain){ REMEDY_MORE_ARENAS, CAUSE_LOCK_WAIT, gain,
				     kept_bytes(findings) };
}

/* Only where the kernel waits to be asked. Blocks that are left untouched would become resident. */
static struct remedy_gain huge_pages(const struct findings *findings, const struct heap_use *run)
{
	const char *mode = findings->profile->run.rows->thp_mode;
	double live_bytes = (double)findings->subject->peak_live_bytes;
	double traps_ns = TRAP_SHARE * live_bytes / PAGE_BYTES *
			  findings->profile->calibration.rows->fault_ns;
	double walks = findings->huge_page_gain +
		       WALK_SHARE * loss_to(findings, CAUSE_CACHE_LOCALITY).mid +
		       ratio(traps_ns, (double)findings->profile->run.rows->wall_ns);
	struct range gain = multiply_ranges(
		add_ranges(loss_to(findings, CAUSE_TLB), (struct range){ walks, walks, walks }),
		HUGE_PAGES_WIN);

	if (!mode || strcmp(mode, "madvise") != 0 || live_bytes < MIN_HUGE_HEAP_BYTES ||
	    live_bytes > (double)findings->subject->peak_resident_bytes)
		return (struct remedy_gain){ 0 };
	return (struct remedy_gain){ REMEDY_HUGE_PAGES, CAUSE_TLB, gain,
				     HUGE_PAGE_BYTES * run->nr_threads };
}

struct remedy_gain gain_of(const struct findings *findings, const struct heap_use *run,
			   const struct tunable *tunable)
{
	switch (tunable->remedy) {
	case REMEDY_KEEP_MEMORY:
		return keeping_memory(findings);
	case REMEDY_DEEPER_CACHES:
		return deeper_caches(findings, run, tunable);
	case REMEDY_CACHE_BUDGET:
		return larger_cache_budget(findings);
	case REMEDY_NO_CACHES:
		return no_caches(findings);
	case REMEDY_MERGE_BLOCKS:
		return merging_blocks(findings);
	case REMEDY_MORE_ARENAS:
		return more_arenas(findings);
	case REMEDY_HUGE_PAGES:
		return huge_pages(findings, run);
	}
	abort();
}
