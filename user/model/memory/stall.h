/* SPDX-License-Identifier: GPL-2.0 */
/* Samples of memory accesses, and ways to group them. */
#ifndef MODEL_MEMORY_STALL_H
#define MODEL_MEMORY_STALL_H

#include "model/account/account.h"
#include "model/findings.h"

/* An access sample of the timer, or a row of the hardware's, which has misses and no time. */
struct stall {
	const struct access_row *row;
	int64_t process;
	size_t id; /* among its process's that waited, however they are sorted */
	double ns; /* CPU time that it waited for memory */
	enum sharing sharing;
	enum cause cause;
	double avoidable; /* the share that is the allocator's fault */
	double blamed_ns;
};

struct stalls {
	struct stall *rows;
	size_t nr;
};

/* How much memory some samples range over. */
struct footprint {
	double lines;
	double pages;
};

/* The stalls of one process, as a cause sees them. */
struct process_stalls {
	const struct process_account *process;
	const struct stall *rows;
	size_t nr;
	struct footprint footprint;
};

struct line_findings {
	TABLE_OF(struct line_finding);
};

/* All that one reading makes of the access samples. */
struct stall_survey {
	TABLE_OF(struct stall) samples; /* which @processes point into */
	TABLE_OF(struct process_stalls) processes;
	struct line_findings lines; /* those that are contended */
};

typedef int stall_order(const void *a, const void *b);

stall_order by_line, by_line_and_time, by_code, by_object, by_object_size, by_process;

/* Its rows are to be freed. */
struct stalls sorted_copy(const struct process_stalls *stalls, stall_order *order);
/* Cuts the first stalls that @order finds equal off @rest, which it has sorted. */
struct stalls next_group(struct stalls *rest, stall_order *order);
/* How many groups there are by @order, which has sorted @stalls: those not sampled too. */
double count_distinct(const struct accounts *accounts, struct stalls stalls, stall_order *order);
struct footprint footprint_of(const struct accounts *accounts, struct stalls stalls);
double stalled_ns(struct stalls stalls);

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

#endif
