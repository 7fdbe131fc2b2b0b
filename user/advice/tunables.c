// SPDX-License-Identifier: GPL-2.0
/* Which of each allocator's settings addresses which cause, and from which version. */
#include <string.h>

#include "advice/remedies.h"

/* Without a cache, a block goes back to the arena of the thread that allocated it. */
static const struct range RETURNING_WINS = { 0.3, 0.9, 1 };
/* Merging undoes scattering, and not the mixing of sizes. */
static const struct range MERGING_WINS = { 0, 0.5, 1 };
/* A heap whose frees are fewer than this share of its allocations has not aged. */
#define AGED_FREES 0.25
/* Fewer calls a second than this can share one lock. */
#define RARE_CALLS 10000

#define GLIBC_MAX_MMAP_THRESHOLD (32 << 20)
#define GLIBC_THREAD_HEAP_BYTES (64 * MIB)
#define GLIBC_OLD_CACHE_DEPTH 127
#define GLIBC_BIN_BYTES 16
#define GLIBC_ARENAS_PER_CPU 8
#define JEMALLOC_ARENAS_PER_CPU 4
#define JEMALLOC_CACHED_BYTES 32768
#define JEMALLOC_MAX_CACHED_BYTES (4 << 20)
#define JEMALLOC_LARGE_SLOTS 20
#define MIMALLOC_MIN_RESERVE_MIB 256
#define TCMALLOC_THREAD_CACHE_BYTES (4 * MIB)
#define TCMALLOC_ALL_CACHES_BYTES (32 * MIB)

/* A block that is too large for a thread's heap is mapped whatever the settings. */
static bool needs_main_arena(const struct findings *findings)
{
	const struct profile *profile = findings->profile;

	if ((double)findings->allocations > RARE_CALLS * findings->wall_ns / NSEC_PER_SEC)
		return false;
	for_each_row(calls, &profile->calls)
		if (calls->size_class == SIZE_CLASS_HUGE && !call_frees(calls->kind) &&
		    !is_main_thread(profile, &profile->threads.rows[calls->thread]))
			return true;
	return false;
}

/* Any one of these stops glibc from adapting the others, so they go together. */
static void plan_glibc_thresholds(struct plan *plan)
{
	const struct findings *findings = plan->findings;
	unsigned int largest = largest_freed_class(findings, SIZE_CLASS_HUGE);

	if (release_gain(findings).mid < MIN_ADVISED_GAIN)
		return;
	/* With its header, a block of the highest threshold's size is above it. */
	if (largest >= size_class_of(GLIBC_MAX_MMAP_THRESHOLD))
		plan_set(plan, "mmap_max", "0");
	else
		plan_raise(plan, "mmap_threshold",
			   fmax(MIB, 2 * (double)size_class_limit(largest)));
	if (needs_main_arena(findings))
		plan_set(plan, "arena_max", "1");
	plan_raise(plan, "trim_threshold", power_of_two_from(2 * heap_bytes(findings)));
	/* A thread's heap is unmapped once it is empty, unless the padding is as large. */
	plan_raise(plan, "top_pad",
		   nr_threads(findings) > 1 ?
			   GLIBC_THREAD_HEAP_BYTES :
			   fmin(GLIBC_THREAD_HEAP_BYTES, power_of_two_from(heap_bytes(findings))));
	explain_keeping(plan);
}

static void plan_glibc_cache(struct plan *plan)
{
	struct range gain = caching_gain(plan, 0, SMALL_BYTES);
	double depth = version_from(plan->findings, "2.30") ? CACHE_DEPTH : GLIBC_OLD_CACHE_DEPTH;
	double largest = (double)size_class_limit(
		largest_freed_class(plan->findings, size_class_of(SMALL_BYTES)));

	if (gain.mid < MIN_ADVISED_GAIN)
		return;
	plan_raise(plan, "tcache_count", depth);
	explain_caching(plan, gain, depth * largest / GLIBC_BIN_BYTES * largest / 2);
}

static void plan_glibc_returning(struct plan *plan)
{
	const struct findings *findings = plan->findings;
	struct range gain = multiply_ranges(loss_to(findings, CAUSE_FALSE_SHARING), RETURNING_WINS);
	double uncached = ratio(((double)findings->allocations + (double)findings->frees) *
					findings->profile->calibration.rows->shared_call_ns,
				findings->wall_ns);

	gain = (struct range){ fmax(0, gain.low - uncached), gain.mid - uncached, gain.high };
	if (gain.mid < MIN_ADVISED_GAIN ||
	    findings->sharing[SHARING_PASSIVE].cost <= findings->sharing[SHARING_ACTIVE].cost)
		return;
	plan_set(plan, "tcache_count", "0");
	plan_explain(plan, CAUSE_FALSE_SHARING, gain, 0,
		     "Turn the thread caches off, so that no thread is given another's block.");
}

static void plan_glibc_merging(struct plan *plan)
{
	const struct findings *findings = plan->findings;
	struct range gain = multiply_ranges(loss_to(findings, CAUSE_CACHE_LOCALITY), MERGING_WINS);

	/* Fast bins came under a tunable in the first, and were removed in the second. */
	if (gain.mid < MIN_ADVISED_GAIN || !version_from(findings, "2.31") ||
	    version_from(findings, "2.43") ||
	    (double)findings->frees < AGED_FREES * (double)findings->allocations)
		return;
	plan_set(plan, "mxfast", "0");
	plan_explain(plan, CAUSE_CACHE_LOCALITY, gain, 0,
		     "Merge small blocks when they are freed, so that new ones lie side by side.");
}

static void plan_glibc(struct plan *plan)
{
	const struct findings *findings = plan->findings;
	double arenas = GLIBC_ARENAS_PER_CPU * (double)findings->profile->run.rows->nr_cpus;

	if (!version_from(findings, "2.26"))
		return;
	plan_glibc_thresholds(plan);
	plan_glibc_returning(plan);
	plan_glibc_cache(plan);
	plan_glibc_merging(plan);
	arenas = number_in(plan, "arena_max=", number_in(plan, "MALLOC_ARENA_MAX=", arenas));
	plan_arenas(plan, "arena_max", number_in(plan, "M_ARENA_MAX=", arenas));
	if (version_from(findings, "2.35"))
		plan_huge_pages(plan, "hugetlb", "1");
	if (plan->advice->text && setting_in(findings->subject->settings, "M_"))
		plan->advice->text = reconcat(
			plan->advice->text, plan->advice->text,
			" The program's own mallopt() calls override these: remove them first.",
			NULL);
}

static void plan_jemalloc_cache(struct plan *plan)
{
	struct range small = caching_gain(plan, 0, JEMALLOC_CACHED_BYTES);
	struct range large = caching_gain(plan, JEMALLOC_CACHED_BYTES, JEMALLOC_MAX_CACHED_BYTES);
	double largest = (double)size_class_limit(
		largest_freed_class(plan->findings, size_class_of(JEMALLOC_MAX_CACHED_BYTES)));

	if (small.mid + large.mid < MIN_ADVISED_GAIN)
		return;
	if (setting_in(plan->findings->subject->settings, "tcache:false")) {
		plan_set(plan, "tcache", "true");
		explain_caching(plan, small, MIB);
		return;
	}
	if (!version_from(plan->findings, "5.3"))
		return;
	if (largest > JEMALLOC_CACHED_BYTES)
		plan_raise(plan, "tcache_max", largest);
	plan_raise(plan, "tcache_nslots_small_max", 2 * CACHE_DEPTH);
	plan_raise(plan, "lg_tcache_nslots_mul", 4);
	explain_caching(plan, add_ranges(small, large),
			2 * (JEMALLOC_LARGE_SLOTS * largest +
			     CACHE_DEPTH * fmin(largest, JEMALLOC_CACHED_BYTES)));
}

static void plan_jemalloc(struct plan *plan)
{
	const struct findings *findings = plan->findings;
	double arenas = JEMALLOC_ARENAS_PER_CPU * (double)findings->profile->run.rows->nr_cpus;

	if (!version_from(findings, "5"))
		return;
	if (release_gain(findings).mid >= MIN_ADVISED_GAIN) {
		/* With any other delay, it purges a block of 8 MiB or more as it is freed. */
		plan_set(plan, "dirty_decay_ms", "-1");
		if (version_from(findings, "5.2"))
			plan_set(plan, "oversize_threshold", "0");
		explain_keeping(plan);
	}
	plan_jemalloc_cache(plan);
	plan_arenas(plan, "narenas", number_in(plan, "narenas:", arenas));
	if (version_from(findings, "5.1"))
		plan_huge_pages(plan, "thp", "always");
}

static void plan_tcmalloc(struct plan *plan)
{
	const struct findings *findings = plan->findings;
	struct range gain = multiply_ranges(
		add_ranges(loss_to(findings, CAUSE_SLOW_CALLS), loss_to(findings, CAUSE_LOCK_WAIT)),
		CACHING_WINS);
	double wanted = TCMALLOC_THREAD_CACHE_BYTES * nr_threads(findings);
	double limit = number_in(
		plan, "TCMALLOC_MAX_TOTAL_THREAD_CACHE_BYTES=", TCMALLOC_ALL_CACHES_BYTES);

	if (release_gain(findings).mid >= MIN_ADVISED_GAIN) {
		plan_set(plan, "TCMALLOC_RELEASE_RATE", "0");
		if (setting_in(findings->subject->settings, "TCMALLOC_AGGRESSIVE_DECOMMIT="))
			plan_set(plan, "TCMALLOC_AGGRESSIVE_DECOMMIT", "false");
		explain_keeping(plan);
	}
	if (gain.mid >= MIN_ADVISED_GAIN && wanted > limit) {
		plan_raise(plan, "TCMALLOC_MAX_TOTAL_THREAD_CACHE_BYTES", wanted);
		explain_caching(plan, gain, (wanted - limit) / nr_threads(findings));
	}
}

static void plan_mimalloc(struct plan *plan)
{
	const struct findings *findings = plan->findings;
	bool purges = version_from(findings, "2.1.2") ||
		      (version_from(findings, "1.8.2") && !version_from(findings, "2"));
	char *reserve;

	if (!version_from(findings, "1.7"))
		return;
	plan_huge_pages(plan, purges ? "MIMALLOC_ALLOW_LARGE_OS_PAGES" : "MIMALLOC_LARGE_OS_PAGES",
			"1");
	if (release_gain(findings).mid < MIN_ADVISED_GAIN)
		return;
	/* Before purging came, a huge block was unmapped when freed unless it was from a reserve.
	 */
	reserve = xasprintf("%.0fMiB", power_of_two_from(fmax(4 * heap_bytes(findings) / MIB,
							      MIMALLOC_MIN_RESERVE_MIB)));
	plan_set(plan, purges ? "MIMALLOC_PURGE_DELAY" : "MIMALLOC_RESERVE_OS_MEMORY",
		 purges ? "-1" : reserve);
	explain_keeping(plan);
	free(reserve);
}

void advise_settings(const struct findings *findings, struct advice *advice)
{
	static const struct {
		const char *name;
		void (*plan)(struct plan *plan);
		struct syntax syntax;
	} allocators[] = {
		{ "glibc", plan_glibc, { "GLIBC_TUNABLES", "glibc.malloc.", '=', ':' } },
		{ "jemalloc", plan_jemalloc, { "MALLOC_CONF", "", ':', ',' } },
		{ "tcmalloc", plan_tcmalloc, { NULL, "", '=', ' ' } },
		{ "mimalloc", plan_mimalloc, { NULL, "", '=', ' ' } },
	};

	/* One that is linked in has no known version, and may read other variables. */
	for (size_t i = 0; i < ARRAY_SIZE(allocators) && findings->has_calls; i++) {
		struct plan plan = { .findings = findings,
				     .syntax = &allocators[i].syntax,
				     .advice = advice };

		if (strcmp(findings->allocator, allocators[i].name) != 0)
			continue;
		allocators[i].plan(&plan);
		plan_finish(&plan);
	}
}
