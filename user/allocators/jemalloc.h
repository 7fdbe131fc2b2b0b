/* SPDX-License-Identifier: GPL-2.0 */
/* jemalloc. */
#ifndef ALLOCATORS_JEMALLOC_H
#define ALLOCATORS_JEMALLOC_H

#include <string.h>

#include "allocators/allocator.h"
#include "allocators/tuning.h"
#include "base/compiler.h"

#define JEMALLOC_ARENAS_PER_CPU 4
#define JEMALLOC_CACHED_BYTES (32 * KIB)
#define JEMALLOC_MAX_CACHED_BYTES (4 * MIB)
#define JEMALLOC_OVERSIZE_BYTES (8 * MIB)
#define JEMALLOC_LARGE_SLOTS 20
#define JEMALLOC_ZERO_FLAG 0x40 /* MALLOCX_ZERO */

/* clang-format off */
#define JEMALLOC_ENTRY_POINTS \
	ALLOC(mallocx, b & JEMALLOC_ZERO_FLAG ? CALL_CALLOC : CALL_MALLOC, a) \
	RESIZE(rallocx, a, b, RESIZE_MOVES) \
	RESIZE(xallocx, a, b, RESIZE_RETURNS_SIZE) \
	FREE(dallocx, CALL_FREE) \
	FREE(sdallocx, CALL_FREE) \
	UPKEEP(mallctl) \
	UPKEEP(mallctlbymib)
/* clang-format on */

/* Finds a string such as "5.3.0-0-g54eaed1d...", whose hash has 40 digits. */
static char *jemalloc_find_version(const char *bytes, size_t size)
{
	const char *end = bytes + size, *hash = bytes;

	while ((hash = memmem(hash, end - hash, "-g", 2)) && end - (hash += 2) > 40) {
		const char *start = hash - 2;

		if (hash[40] || strspn(hash, "0123456789abcdef") != 40)
			continue;
		while (start > bytes && start[-1] && strchr("0123456789.-", start[-1]))
			start--;
		return xstrndup(start, strcspn(start, "-"));
	}
	return NULL;
}

static void jemalloc_keep_memory(struct plan *plan)
{
	/* With any other delay, it purges an oversize block as it is freed. */
	plan_set(plan, "dirty_decay_ms", "-1");
	if (version_from(plan->run, "5.2"))
		plan_set(plan, "oversize_threshold", "0");
}

static void jemalloc_enable_caches(struct plan *plan)
{
	if (!setting_in(plan->run->settings, "tcache:false"))
		return;
	plan_set(plan, "tcache", "true");
	plan->cache_bytes = MIB;
}

static void jemalloc_deepen_caches(struct plan *plan)
{
	double largest =
		(double)size_class_limit(largest_freed_class(plan->run, JEMALLOC_MAX_CACHED_BYTES));

	if (setting_in(plan->run->settings, "tcache:false"))
		return;
	if (largest > JEMALLOC_CACHED_BYTES)
		plan_raise(plan, "tcache_max", largest);
	plan_raise(plan, "tcache_nslots_small_max", 2 * CACHE_DEPTH);
	plan_raise(plan, "lg_tcache_nslots_mul", 4);
	plan->cache_bytes = 2 * (JEMALLOC_LARGE_SLOTS * largest +
				 CACHE_DEPTH * fmin(largest, JEMALLOC_CACHED_BYTES));
}

static void jemalloc_add_arenas(struct plan *plan)
{
	plan_arenas(plan, "narenas",
		    number_in(plan, "narenas:", JEMALLOC_ARENAS_PER_CPU * plan->run->nr_cpus));
}

static const struct tunable jemalloc_tunables[] = {
	{ REMEDY_KEEP_MEMORY, .since = "5", .plan = jemalloc_keep_memory },
	{ REMEDY_DEEPER_CACHES, .since = "5", .plan = jemalloc_enable_caches,
	  .cached_bytes = JEMALLOC_CACHED_BYTES },
	{ REMEDY_DEEPER_CACHES, .since = "5.3", .plan = jemalloc_deepen_caches,
	  .cached_bytes = JEMALLOC_CACHED_BYTES, .max_cached_bytes = JEMALLOC_MAX_CACHED_BYTES },
	{ REMEDY_MORE_ARENAS, .since = "5", .plan = jemalloc_add_arenas },
	{ REMEDY_HUGE_PAGES, .since = "5.1", .name = "thp", .value = "always" },
};

static double jemalloc_released_bytes(const char *settings)
{
	if (setting_in(settings, "dirty_decay_ms:0"))
		return JEMALLOC_CACHED_BYTES + 1;
	return setting_in(settings, "dirty_decay_ms:-1") ? INFINITY : JEMALLOC_OVERSIZE_BYTES;
}

static const struct tuning jemalloc_tuning = {
	.variable = "MALLOC_CONF",
	.equals = ':',
	.separator = ',',
	.tunables = jemalloc_tunables,
	.nr_tunables = ARRAY_SIZE(jemalloc_tunables),
	.cached_bytes = JEMALLOC_CACHED_BYTES,
	.released_bytes = jemalloc_released_bytes,
};

static const struct allocator jemalloc = {
	.name = "jemalloc",
	.libraries = { "libjemalloc.so.2" },
	.symbol = "mallctl",
	.file_pattern = "libjemalloc*",
	.mark_pattern = "?(je_|_rjem_)mallocx",
	.message = "<jemalloc>: ",
	.code_pattern = "@(je_*|_rjem_*|*allocx)",
	/* mallctl() would start it before it can read its settings. */
	.find_version = outside_agent(jemalloc_find_version),
	.variables = { "MALLOC_CONF=" },
	.settings_symbol = "malloc_conf",
	.settings_link = "/etc/malloc.conf",
	.strengths[STRENGTH_STAGGERS_BLOCKS] = "it starts large blocks at a random cache line",
	.strengths[STRENGTH_PACKS_BLOCKS] = "it keeps each size apart, and fills pages in order",
	.tuning = outside_agent(&jemalloc_tuning),
};

#endif
