// SPDX-License-Identifier: GPL-2.0
/* Prices a change by the way that this allocator, as it was set, would serve the blocks. */
#include <string.h>

#include "advice/plan.h"
#include "advice/whatif.h"

/* A real allocator's calls against those of the calibration's sketch. */
static const struct range CACHED_SPREAD = { 0.8, 1.5, 3 };
static const struct range SHARED_SPREAD = { 0.3, 1, 2 };
/* A block that is used again at once is in the cache, if it fits. The calibration's is not. */
static const struct range HOT_WRITING = { 0.15, 0.35, 1 };
static const struct range COLD_WRITING = { 0.5, 1, 1.5 };
#define HOT_BYTES MIB
static const struct range FAULT_SPREAD = { 0.7, 1, 1.5 };
/* Mapping a block and unmapping it, with its page tables, costs about this many faults. */
#define FAULTS_PER_MAPPING 3

struct habits {
	const char *name;
	double cached_up_to; /* in each thread's own lists */
	double fresh_from;   /* given back to the kernel as soon as it is freed */
};

static struct habits habits_of(const struct findings *findings)
{
	static const struct habits known[] = {
		/* Its threshold rises to the largest block that is freed, up to this. */
		{ "glibc", 1032, 32 * MIB },
		{ "jemalloc", 32 * KIB, 8 * MIB },
		{ "tcmalloc", 256 * KIB, INFINITY },
		{ "mimalloc", 128 * KIB, 32 * MIB },
	};

	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (!strcmp(findings->allocator, known[i].name))
			return known[i];
	return (struct habits){ NULL, known->cached_up_to, known->fresh_from };
}

/* Of the first of @names that was set, or NAN. As in glibc, -1 is the largest of all. */
static double first_setting(const char *settings, const char *const *names)
{
	for (; *names; names++)
		if (setting_in(settings, *names))
			return (double)strtoull(setting_in(settings, *names), NULL, 0);
	return NAN;
}

#define GLIBC_SETTING(settings, tunable, constant)                                \
	first_setting(settings, (const char *[]){ "M_" constant "=", tunable "=", \
						  "MALLOC_" constant "_=", NULL })

/* Any of these fixes the threshold, at 128 KiB unless it is the one that is set. */
static double glibc_fresh_from(const char *settings, double adaptive)
{
	double threshold = GLIBC_SETTING(settings, "mmap_threshold", "MMAP_THRESHOLD");
	double trim = GLIBC_SETTING(settings, "trim_threshold", "TRIM_THRESHOLD");
	double pad = GLIBC_SETTING(settings, "top_pad", "TOP_PAD");
	double mappings = GLIBC_SETTING(settings, "mmap_max", "MMAP_MAX");
	double kept = fmax(128 * KIB, fmax(trim, pad));

	if (isnan(threshold) && isnan(trim) && isnan(pad) && isnan(mappings))
		return adaptive;
	return mappings == 0 ? kept : fmin(kept, isnan(threshold) ? 128 * KIB : threshold);
}

static double fresh_from(const struct findings *findings, const struct habits *habits)
{
	const char *settings = findings->subject->settings;

	if (!strcmp(findings->allocator, "glibc"))
		return glibc_fresh_from(settings, habits->fresh_from);
	if (setting_in(settings, "dirty_decay_ms:0") ||
	    setting_in(settings, "MIMALLOC_PURGE_DELAY=0") ||
	    setting_in(settings, "TCMALLOC_AGGRESSIVE_DECOMMIT=t") ||
	    setting_in(settings, "TCMALLOC_AGGRESSIVE_DECOMMIT=1"))
		return habits->cached_up_to + 1;
	if (setting_in(settings, "dirty_decay_ms:-1") ||
	    setting_in(settings, "MIMALLOC_PURGE_DELAY=-1") ||
	    setting_in(settings, "MIMALLOC_RESERVE_OS_MEMORY="))
		return INFINITY;
	return habits->fresh_from;
}

static bool has_seen_size(const struct findings *findings, double size)
{
	for_each_row(type, &findings->calls)
		if (type->size_class == size_class_of((uint64_t)size) && call_frees(type->kind))
			return true;
	return false;
}

static struct range cost_of_block(struct forecast *forecast, const struct habits *habits)
{
	const struct findings *findings = forecast->findings;
	const struct calibration_row *costs = findings->profile->calibration.rows;
	double size = forecast->size, pages = ceil(size / PAGE_BYTES);
	double writing_ns = size * costs->zero_ns_per_byte;
	struct range writing =
		scale_range(size > HOT_BYTES ? COLD_WRITING : HOT_WRITING, writing_ns);

	if (size >= fresh_from(findings, habits)) {
		forecast->basis =
			"Blocks of this size go back to the kernel when they are freed, so every page faults each time.";
		/* A page that has just faulted is in the cache. */
		return add_ranges(
			scale_range(FAULT_SPREAD, (pages + FAULTS_PER_MAPPING) * costs->fault_ns +
							  pages * costs->release_ns),
			scale_range(HOT_WRITING, writing_ns));
	}
	if (size > habits->cached_up_to) {
		forecast->basis =
			"Blocks of this size come from a shared heap, and are used again.";
		return add_ranges(scale_range(SHARED_SPREAD, 2 * costs->shared_call_ns), writing);
	}
	forecast->basis = "Blocks of this size come from the thread's own cache.";
	return add_ranges(scale_range(CACHED_SPREAD, 2 * costs->call_ns), writing);
}

void forecast_addition(struct forecast *forecast, double per_call, double size)
{
	const struct findings *findings = forecast->findings;
	struct habits habits = habits_of(findings);
	double calls = 0;

	forecast->per_call = per_call;
	forecast->size = size;
	for (int size_class = 0; size_class < NR_SIZE_CLASSES; size_class++)
		calls += forecast->origin.critical_counts[size_class];
	forecast->change_ns = scale_range(cost_of_block(forecast, &habits), calls * per_call);
	if (!habits.name)
		forecast->extrapolation =
			"this allocator's thresholds are not known, so glibc's stand in";
	else if (!has_seen_size(findings, size))
		forecast->extrapolation = "the run freed no block of about this size";
	else if (forecast->change_ns.mid > findings->wall_ns)
		forecast->extrapolation = "the change would take longer than the whole run did";
}

void forecast_removal(struct forecast *forecast)
{
	double run_ns = forecast->findings->wall_ns * (1 - forecast->findings->overhead);
	const struct range *saving = &forecast->origin.saving_ns;

	forecast->change_ns = (struct range){ -fmin(saving->high, MAX_LOST * run_ns),
					      -fmin(saving->mid, MAX_LOST * run_ns),
					      -fmin(saving->low, MAX_LOST * run_ns) };
	forecast->basis =
		"That is its calls, their frees and its re-faults; the program still works on the same bytes.";
	if (!forecast->origin.is_timed)
		forecast->extrapolation = "too few samples fell in calls of its sizes to time them";
}
