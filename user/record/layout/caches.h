/* SPDX-License-Identifier: GPL-2.0 */
/* A simulated first cache, TLB and prefetcher, which say what kind of miss an access is. */
#ifndef RECORD_LAYOUT_CACHES_H
#define RECORD_LAYOUT_CACHES_H

#include "profile/profile.h"

struct cache_shape {
	unsigned int nr_sets, nr_ways;
	size_t second_level_bytes;
};

struct caches;

struct cache_access {
	uint64_t ip, address;
	unsigned int colour; /* lines by which its block is moved within the first cache */
	bool is_store;
};

/* To be freed. */
struct caches *caches_new(struct cache_shape shape);
/* What the last trace left in them stays, as the hottest data would have. */
void caches_begin_trace(struct caches *caches);
/* Returns a bit for each enum miss. */
unsigned int caches_access(struct caches *caches, const struct cache_access *access);

#endif
