/* SPDX-License-Identifier: GPL-2.0 */
/* What the seeded property tests share. */
#ifndef TESTS_RANDOM_H
#define TESTS_RANDOM_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/compiler.h"
#include "base/random.h"

static uint64_t random_state;

static inline uint64_t random_bits(void)
{
	uint64_t high = next_random(&random_state);

	return high << 32 | next_random(&random_state);
}

static inline int64_t random_below(int64_t limit)
{
	return (int64_t)((unsigned __int128)random_bits() * (uint64_t)limit >> 64);
}

static inline bool one_in(int64_t nr)
{
	return !random_below(nr);
}

/* Below 2 to the power of @bits, with each magnitude as likely as any other. */
static inline int64_t random_magnitude(int bits)
{
	int shift = 63 - (int)random_below(bits + 1);

	return (int64_t)(random_bits() >> 1 >> shift);
}

/* Any bytes but zero, up to @size - 1 of them. */
static inline char *random_text(char *text, size_t size)
{
	size_t length = random_below((int64_t)size);

	for (size_t i = 0; i < length; i++)
		text[i] = (char)(1 + random_below(255));
	text[length] = '\0';
	return text;
}

#endif
