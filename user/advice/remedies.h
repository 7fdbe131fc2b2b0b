/* SPDX-License-Identifier: GPL-2.0 */
/* The kinds of setting that several allocators have. */
#ifndef ADVICE_REMEDIES_H
#define ADVICE_REMEDIES_H

#include "advice/plan.h"

/* Every allocator's threads cache blocks up to this size, and glibc's no larger ones. */
#define SMALL_BYTES 1024
/* A cache this deep holds the bursts of most programs; a deeper one scatters their objects. */
#define CACHE_DEPTH 1024
static const struct range CACHING_WINS = { 0, 0.8, 1 };

double power_of_two_from(double value);
/* At its peak: requested or resident, whichever is more. */
double heap_bytes(const struct findings *findings);
double nr_threads(const struct findings *findings);
unsigned int largest_freed_class(const struct findings *findings, unsigned int up_to);
/* The run's own setting, if it had one above 0. */
double number_in(const struct plan *plan, const char *name, double otherwise);

/* Of keeping freed memory, and of deeper caches for these sizes. */
struct range release_gain(const struct findings *findings);
struct range caching_gain(const struct plan *plan, uint64_t above, uint64_t up_to);
void explain_keeping(struct plan *plan);
void explain_caching(struct plan *plan, struct range gain, double bytes_per_thread);

/* These add @option if it would help. */
void plan_arenas(struct plan *plan, const char *option, double limit);
void plan_huge_pages(struct plan *plan, const char *option, const char *value);

#endif
