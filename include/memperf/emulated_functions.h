/* SPDX-License-Identifier: GPL-2.0 */
/* Functions whose work the emulator does for itself. The agent tells it where they are. */
#ifndef MEMPERF_EMULATED_FUNCTIONS_H
#define MEMPERF_EMULATED_FUNCTIONS_H

/* clang-format off */
/* The C library's use AVX, which the emulator lacks. */
#define FOR_EACH_STRING_FUNCTION(X) \
	X(memmove) X(memcpy) X(mempcpy) X(memset) X(memcmp) X(__memcmpeq) X(memchr) \
	X(strlen) X(strnlen) X(strcmp) X(strncmp) X(strchr) X(strchrnul) X(strrchr) \
	X(strcpy) X(stpcpy)

/* The allocator would trip over a heap that has moved on since the trace's start. */
#define FOR_EACH_HEAP_FUNCTION(X) \
	X(malloc) X(calloc) X(realloc) X(free) X(malloc_usable_size) \
	X(_Znwm) X(_Znam) X(_ZnwmRKSt9nothrow_t) X(_ZnamRKSt9nothrow_t) \
	X(_ZdlPv) X(_ZdaPv) X(_ZdlPvm) X(_ZdaPvm)

#define AS_EMULATED_FUNCTION(name) EMULATED_##name,
enum emulated_function {
	FOR_EACH_STRING_FUNCTION(AS_EMULATED_FUNCTION)
	FOR_EACH_HEAP_FUNCTION(AS_EMULATED_FUNCTION)
	NR_EMULATED_FUNCTIONS,
	FIRST_HEAP_FUNCTION = EMULATED_malloc
};
/* clang-format on */

#endif
