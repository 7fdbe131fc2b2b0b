/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RECORD_CLOCK_H
#define RECORD_CLOCK_H

#include <time.h>

#include "memperf/compiler.h"

static inline int64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

static inline int64_t monotonic_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

#endif
