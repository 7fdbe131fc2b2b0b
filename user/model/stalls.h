/* SPDX-License-Identifier: GPL-2.0 */
/* The access samples of one process, as the causes of slow accesses see them. */
#ifndef MODEL_STALLS_H
#define MODEL_STALLS_H

#include "model/estimate.h"

typedef int stall_order(const void *a, const void *b);

/* stalls.c */
void find_stalls(struct estimate *estimate);
int by_line(const void *a, const void *b);
int by_line_and_time(const void *a, const void *b);
int by_code(const void *a, const void *b);
int by_object(const void *a, const void *b);
int by_object_size(const void *a, const void *b);
/* Cuts the leading stalls that @order finds equal off @rest, which it has sorted. */
struct stalls next_group(struct stalls *rest, stall_order *order);
/* How many groups there are by @order, which has sorted @stalls: those not sampled too. */
double count_distinct(const struct estimate *estimate, struct stalls stalls, stall_order *order);
struct footprint footprint_of(const struct estimate *estimate, struct stalls stalls);
double stalled_ns(struct stalls stalls);
/* No time is counted twice: a stall goes to the cause that would save most of it. */
void blame(struct stall *stall, enum cause cause, double avoidable);

static inline bool on_heap(const struct stall *stall)
{
	return stall->row->object != NONE && !stall->row->in_allocator;
}

static inline bool from_hardware(const struct stall *stall)
{
	return stall->row->cpu == NONE;
}

static inline double samples_in(const struct stall *stall)
{
	return from_hardware(stall) ? (double)access_misses(stall->row) : 1;
}

static inline int compare_integers(int64_t first, int64_t second)
{
	return (first > second) - (first < second);
}

/* latency.c: the mean cost of a load at random from so much memory. */
double cache_ns(const struct estimate *estimate, double lines);
double tlb_ns(const struct estimate *estimate, double pages);
double load_ns(const struct estimate *estimate, struct footprint footprint);
/* The same, if the loads went through it in order. */
double ordered_load_ns(const struct estimate *estimate, struct footprint footprint);

/* One file a cause. */
void find_false_sharing(struct estimate *estimate, struct process_account *process);
const char *false_sharing_gap(const struct estimate *estimate);
void find_cache_conflict(const struct estimate *estimate, struct process_account *process);
void find_scattering(const struct estimate *estimate, struct process_account *process);
void find_dilution(const struct estimate *estimate, struct process_account *process);

#endif
