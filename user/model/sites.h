/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MODEL_SITES_H
#define MODEL_SITES_H

#include "model/estimate.h"

/* Walks a profile's stacks, inlined functions included. */
struct walker {
	const struct profile *profile;
	int64_t *first_symbols; /* by location; to be freed */
};

struct walker walker_of(const struct profile *profile);
struct site site_of_frame(const struct walker *walker, int64_t frame);
/* 0 if both are the same line. */
int compare_code(const struct code *first, const struct code *second);

void find_sites(const struct estimate *estimate, struct cause_finding *cause);

#endif
