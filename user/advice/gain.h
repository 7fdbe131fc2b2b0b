/* SPDX-License-Identifier: GPL-2.0 */
/* What each kind of setting would gain in this run, whatever the allocator calls it. */
#ifndef ADVICE_GAIN_H
#define ADVICE_GAIN_H

#include "allocators/tuning.h"
#include "model/findings.h"

/* Of the run: a smaller gain is not worth anyone's time, and could not be measured. */
#define MIN_ADVISED_GAIN 0.02

struct remedy_gain {
	enum remedy remedy;
	enum cause cause; /* the largest that it addresses */
	struct range gain;
	double extra_bytes; /* its price in peak resident memory */
};

struct remedy_gain gain_of(const struct findings *findings, const struct heap_use *run,
			   const struct tunable *tunable);

#endif
