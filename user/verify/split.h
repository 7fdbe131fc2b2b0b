/* SPDX-License-Identifier: GPL-2.0 */
/* Where one variant saves CPU time over another: from the samples of runs, to parts and functions.
 */
#ifndef VERIFY_SPLIT_H
#define VERIFY_SPLIT_H

#include "model/findings.h"

/* Twice as many would narrow an interval by less than a third. */
#define MAX_SPLIT_ROUNDS 20
/* Two rounds have no interval that is narrow enough to pick out a function. */
#define MIN_LISTING_ROUNDS 3

enum side {
	SIDE_BEFORE,
	SIDE_AFTER,
	NR_SIDES
};

enum part {
	PART_ALLOCATOR,
	PART_KERNEL,
	PART_PROGRAM,
	PART_UNATTRIBUTED, /* not sampled, or in a process whose allocator was not found */
	PART_CPU,	   /* the sum of those four */
	PART_WAITING,	   /* wall time less CPU time, so negative where threads overlap */
	PART_WALL,
	NR_PARTS
};

struct sampled_run {
	double wall_ns, cpu_ns, system_ns;
	int samples[PART_CPU];
};

/* Its samples are those in its own instructions, and count in PART_PROGRAM too. */
struct sampled_function {
	const char *name; /* NULL if it has no symbol */
	const char *path; /* NULL if no file holds it */
	int64_t address;
	int samples[MAX_SPLIT_ROUNDS][NR_SIDES];
};

struct split {
	size_t nr_rounds;
	struct sampled_run runs[MAX_SPLIT_ROUNDS][NR_SIDES];
	TABLE_OF(struct sampled_function) functions;
	double period_ns;
	bool sees_kernel;
	char *timer_failure; /* why a run was not sampled */
	char *failure;	     /* why the rounds were cut short */
	struct profile code; /* holds the functions' text */
};

/* Means of a run, in nanoseconds. */
struct saving {
	bool is_measured, has_interval;
	double ns[NR_SIDES];
	struct range saved; /* with its 95% interval */
};

struct changed_function {
	const struct sampled_function *function;
	struct saving saving;
};

struct changed_functions {
	TABLE_OF(struct changed_function);
	bool is_measured;
};

/* Why the allocator's code cannot be told from the program's; NULL if it can. */
const char *why_not_split(const struct split *split);
struct saving saving_in(const struct split *split, enum part part);
/* More rounds would say little more. */
bool split_is_settled(const struct split *split);
/* Those whose change is clear of the noise, the largest first. The rows are to be freed. */
struct changed_functions changed_functions(const struct split *split);
void split_free(struct split *split);

#endif
