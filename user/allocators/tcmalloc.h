/* SPDX-License-Identifier: GPL-2.0 */
/* gperftools' tcmalloc. */
#ifndef ALLOCATORS_TCMALLOC_H
#define ALLOCATORS_TCMALLOC_H

#include "allocators/allocator.h"
#include "allocators/tuning.h"
#include "base/compiler.h"

#define TCMALLOC_CACHED_BYTES (256 * KIB)
#define TCMALLOC_THREAD_CACHE_BYTES (4 * MIB)
#define TCMALLOC_ALL_CACHES_BYTES (32 * MIB)

/* clang-format off */
#define TCMALLOC_ENTRY_POINTS \
	ALLOC(tc_malloc, CALL_MALLOC, a) \
	ALLOC(tc_malloc_skip_new_handler, CALL_MALLOC, a) \
	ALLOC(tc_calloc, CALL_CALLOC, product(a, b)) \
	RESIZE(tc_realloc, a, b, RESIZE_MOVES) \
	ALLOC(tc_memalign, CALL_ALIGNED, b) \
	ALLOC(tc_valloc, CALL_ALIGNED, a) \
	ALLOC(tc_pvalloc, CALL_ALIGNED, a) \
	STORE(tc_posix_memalign, c) \
	FREE(tc_free, CALL_FREE) \
	FREE(tc_free_sized, CALL_FREE) \
	FREE(tc_cfree, CALL_FREE) \
	ALLOC(tc_new, CALL_NEW, a) \
	ALLOC(tc_new_nothrow, CALL_NEW, a) \
	ALLOC(tc_new_aligned, CALL_NEW, a) \
	ALLOC(tc_new_aligned_nothrow, CALL_NEW, a) \
	ALLOC(tc_newarray, CALL_NEW, a) \
	ALLOC(tc_newarray_nothrow, CALL_NEW, a) \
	ALLOC(tc_newarray_aligned, CALL_NEW, a) \
	ALLOC(tc_newarray_aligned_nothrow, CALL_NEW, a) \
	FREE(tc_delete, CALL_DELETE) \
	FREE(tc_delete_sized, CALL_DELETE) \
	FREE(tc_delete_nothrow, CALL_DELETE) \
	FREE(tc_delete_aligned, CALL_DELETE) \
	FREE(tc_delete_sized_aligned, CALL_DELETE) \
	FREE(tc_delete_aligned_nothrow, CALL_DELETE) \
	FREE(tc_deletearray, CALL_DELETE) \
	FREE(tc_deletearray_sized, CALL_DELETE) \
	FREE(tc_deletearray_nothrow, CALL_DELETE) \
	FREE(tc_deletearray_aligned, CALL_DELETE) \
	FREE(tc_deletearray_sized_aligned, CALL_DELETE) \
	FREE(tc_deletearray_aligned_nothrow, CALL_DELETE) \
	STORE(__posix_memalign, c) \
	FREE(__libc_cfree, CALL_FREE) \
	UPKEEP(tc_mallinfo) \
	UPKEEP(tc_mallopt) \
	TCMALLOC_METHODS

/* MallocExtension's. Its C functions, such as MallocExtension_ReleaseFreeMemory(), end in these. */
#define TCMALLOC_METHODS \
	UPKEEP(_ZN22TCMallocImplementation15ReleaseToSystemEm) \
	UPKEEP(_ZN22TCMallocImplementation14MarkThreadIdleEv) \
	UPKEEP(_ZN22TCMallocImplementation25MarkThreadTemporarilyIdleEv) \
	UPKEEP(_ZN22TCMallocImplementation18GetNumericPropertyEPKcPm) \
	UPKEEP(_ZN22TCMallocImplementation8GetStatsEPci)
/* clang-format on */

static struct version tcmalloc_version(void *symbol)
{
	struct version version = { .nr_numbers = 2 };

	((const char *(*)(int *, int *, const char **))symbol)(&version.numbers[0],
							       &version.numbers[1], &version.text);
	return version;
}

static void tcmalloc_keep_memory(struct plan *plan)
{
	plan_set(plan, "TCMALLOC_RELEASE_RATE", "0");
	if (setting_in(plan->run->settings, "TCMALLOC_AGGRESSIVE_DECOMMIT="))
		plan_set(plan, "TCMALLOC_AGGRESSIVE_DECOMMIT", "false");
}

static void tcmalloc_raise_budget(struct plan *plan)
{
	double wanted = TCMALLOC_THREAD_CACHE_BYTES * plan->run->nr_threads;
	double limit = number_in(
		plan, "TCMALLOC_MAX_TOTAL_THREAD_CACHE_BYTES=", TCMALLOC_ALL_CACHES_BYTES);

	if (wanted <= limit)
		return;
	plan_raise(plan, "TCMALLOC_MAX_TOTAL_THREAD_CACHE_BYTES", wanted);
	plan->cache_bytes = (wanted - limit) / plan->run->nr_threads;
}

static const struct tunable tcmalloc_tunables[] = {
	{ REMEDY_KEEP_MEMORY, .plan = tcmalloc_keep_memory },
	{ REMEDY_CACHE_BUDGET, .plan = tcmalloc_raise_budget },
};

static double tcmalloc_released_bytes(const char *settings)
{
	if (setting_in(settings, "TCMALLOC_AGGRESSIVE_DECOMMIT=t") ||
	    setting_in(settings, "TCMALLOC_AGGRESSIVE_DECOMMIT=1"))
		return TCMALLOC_CACHED_BYTES + 1;
	return INFINITY;
}

static const struct tuning tcmalloc_tuning = {
	.equals = '=',
	.tunables = tcmalloc_tunables,
	.nr_tunables = ARRAY_SIZE(tcmalloc_tunables),
	.cached_bytes = TCMALLOC_CACHED_BYTES,
	.released_bytes = tcmalloc_released_bytes,
};

static const struct allocator tcmalloc = {
	.name = "tcmalloc",
	.libraries = { "libtcmalloc_minimal.so.4", "libtcmalloc.so.4" },
	.symbol = "tc_version",
	.prefix = "tc_",
	.file_pattern = "libtcmalloc*",
	.mark_pattern = "tc_malloc",
	.message = "Attempt to free invalid pointer",
	.code_pattern = "@(tc_*|_ZN8tcmalloc*)",
	.ask_version = tcmalloc_version,
	.variables = { "TCMALLOC_" },
	.strengths[STRENGTH_LEAN_CALLS] = "its threads cache blocks of up to 256 KiB",
	.strengths[STRENGTH_KEEPS_MEMORY] = "it keeps freed memory of any size for reuse",
	.tuning = outside_agent(&tcmalloc_tuning),
};

#endif
