/* SPDX-License-Identifier: GPL-2.0 */
/* Random numbers that need no lock and no library, and can be repeated from a seed. */
#ifndef BASE_RANDOM_H
#define BASE_RANDOM_H

#include <stdint.h>

/* Steps a linear congruential generator and returns its 32 good bits. */
static inline uint32_t next_random(uint64_t *state)
{
	*state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
	return *state >> 32;
}

#endif
