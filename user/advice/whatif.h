/* SPDX-License-Identifier: GPL-2.0 */
/* What a change to a site's allocations would cost. It points into the findings. */
#ifndef ADVICE_WHATIF_H
#define ADVICE_WHATIF_H

#include "model/findings.h"

/* A line that allocates. */
struct origin {
	struct code code;
	double count, bytes;
	double counts[NR_SIZE_CLASSES];
	/* The same, each weighed by how much of its thread's time the run waits for. */
	double critical_counts[NR_SIZE_CLASSES];
	struct range saving_ns; /* without its allocations */
	bool is_timed;		/* polls found calls like its own */
};

struct origins {
	TABLE_OF(struct origin); /* dearest first */
};

/* How the allocator would serve the added blocks. */
enum basis {
	BASIS_CACHED,
	BASIS_SHARED,
	BASIS_RELEASED,
	BASIS_REMOVED /* none are added */
};

/* In what a forecast reaches past what the profile shows. */
enum extrapolation {
	EXTRAPOLATES_NOTHING,
	EXTRAPOLATES_ALLOCATOR,
	EXTRAPOLATES_SIZE,
	EXTRAPOLATES_LENGTH,
	EXTRAPOLATES_TIMING
};

struct forecast {
	const struct findings *findings;
	struct origin origin; /* all that matched, under the first's name */
	size_t nr_origins;
	double per_call, size; /* of the added allocations; 0 for a removal */
	struct range change_ns;
	enum basis basis;
	enum extrapolation extrapolation;
};

struct origins find_origins(const struct findings *findings);
/* Of the origins that @pattern names, by number, function or place. False if there are none. */
bool choose_origins(const struct origins *origins, const char *pattern, struct forecast *forecast);
void forecast_removal(struct forecast *forecast);
/* Each is written once, and freed before the next. */
void forecast_addition(struct forecast *forecast, double per_call, double size);

#endif
