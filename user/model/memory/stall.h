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
	double ns; /* CPU time that it waited for memory */
	enum sharing sharing;
	bool is_block_load; /* by an instruction of the allocator's that reads the program's blocks
			     */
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

stall_order by_line, by_line_and_time, by_code, by_process;

/* Cuts the first stalls that @order finds equal off @rest, which it has sorted. */
struct stalls next_group(struct stalls *rest, stall_order *order);
struct footprint footprint_of(const struct accounts *accounts, struct stalls stalls);

static inline bool on_heap(const struct stall *stall)
{
	return stall->row->object != NONE && !stall->row->in_allocator;
}

static inline bool is_allocators_sharing(const struct stall *stall)
{
	return stall->sharing >= SHARING_ACTIVE;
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
