// SPDX-License-Identifier: GPL-2.0
/* The exported allocator functions. */
#include <string.h>

#include "agent/fast_path.h"

/* Saturates: the allocator will refuse the call. */
static size_t product(size_t count, size_t size)
{
	size_t bytes;

	return __builtin_mul_overflow(count, size, &bytes) ? SIZE_MAX : bytes;
}

static size_t string_size(uintptr_t string, size_t limit)
{
	return string ? strnlen((const char *)string, limit) + 1 : 0;
}

#define CALLER ((uintptr_t)__builtin_return_address(0))

/* The label gives the function its real name, without libc's prototype. */
#define ENTRY_POINT(type, name, ...)                             \
	__exported type wrap_##name(__VA_ARGS__) __asm__(#name); \
	__calls_allocator type wrap_##name(__VA_ARGS__)

#define ANY_ARGS uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f

#define REQUEST(name, kind, outcome, block, size) \
	(&(struct request){ { a, b, c, d, e, f }, \
			    ENTRY_##name,         \
			    kind,                 \
			    outcome,              \
			    CALLER,               \
			    block,                \
			    size,                 \
			    (kind) == CALL_ALIGNED || __builtin_strstr(#name, "align") })

#define ALLOCATES(name, kind, outcome, block, size)                             \
	ENTRY_POINT(uintptr_t, name, ANY_ARGS)                                  \
	{                                                                       \
		return follow_alloc(REQUEST(name, kind, outcome, block, size)); \
	}

#define ALLOC(name, kind, size) ALLOCATES(name, kind, RETURNS_BLOCK, 0, size)
#define STORE(name, size) ALLOCATES(name, CALL_ALIGNED, STORES_BLOCK, 0, size)
#define RESIZE(name, block, size, how) ALLOCATES(name, CALL_REALLOC, how, block, size)

#define FREE(name, kind)                                               \
	ENTRY_POINT(void, name, ANY_ARGS)                              \
	{                                                              \
		follow_free(REQUEST(name, kind, RETURNS_BLOCK, a, 0)); \
	}

#define UPKEEP(name)                                                                   \
	ENTRY_POINT(uintptr_t, name, ANY_ARGS)                                         \
	{                                                                              \
		return follow_upkeep(REQUEST(name, CALL_UPKEEP, RETURNS_BLOCK, 0, 0)); \
	}

#define HOT_ALLOC(name, kind, size)                                         \
	ENTRY_POINT(uintptr_t, name, uintptr_t a, uintptr_t b)              \
	{                                                                   \
		return small_alloc(a, b, size, ENTRY_##name, kind, CALLER); \
	}

#define HOT_RESIZE(name)                                          \
	ENTRY_POINT(uintptr_t, name, uintptr_t a, uintptr_t b)    \
	{                                                         \
		return small_realloc(a, b, ENTRY_##name, CALLER); \
	}

#define HOT_FREE(name, kind)                              \
	ENTRY_POINT(void, name, uintptr_t a, uintptr_t b) \
	{                                                 \
		small_free(a, b, ENTRY_##name, kind);     \
	}

#include "agent/entry_points.h"
