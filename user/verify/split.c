// SPDX-License-Identifier: GPL-2.0
/* Compares the two runs of each round, part by part and function by function. */
#include "verify/split.h"
#include "verify/interval.h"

/* Of a run's time: parts that are known this closely need no more rounds. */
#define SETTLED_SHARE 0.02
/* Of a run's CPU time: a function that changes by less is not worth a line. */
#define MIN_LISTED_SHARE 0.005
/* Chance takes a count this far in fewer than one of 10,000 functions. */
#define COUNTING_DEVIATIONS 4
/* With less of the user-mode samples placed, the rest could hold any answer. */
#define MIN_PLACED_SHARE 0.5

const char *why_not_split(const struct split *split)
{
	if (!split->nr_rounds)
		return split->failure ?:
					"the budget was spent; a larger --budget leaves time for it";
	if (split->timer_failure)
		return split->timer_failure;
	for (int side = 0; side < NR_SIDES; side++) {
		double placed = 0, unplaced = 0;

		for (size_t round = 0; round < split->nr_rounds; round++) {
			const int *samples = split->runs[round][side].samples;

			placed += samples[PART_ALLOCATOR] + samples[PART_PROGRAM];
			unplaced += samples[PART_UNATTRIBUTED];
		}
		if (!placed && !unplaced)
			return "the command spends too little time outside the kernel to be sampled";
		if (ratio(placed, placed + unplaced) < MIN_PLACED_SHARE)
			return "the command's processes are too brief, or have no symbols that show their allocator";
	}
	return NULL;
}

/*
 * System time is divided from user time by the scheduler's tick, which is coarser than the timer.
 * But the timer stops before an exiting process frees its memory. So the samples bound the
 * kernel's time from both sides, and system time says how much of what they missed is the kernel's.
 */
static void divide(const struct split *split, const struct sampled_run *run, double *ns)
{
	double user_ns;

	for (int part = 0; part < PART_CPU; part++)
		ns[part] = run->samples[part] * split->period_ns;
	user_ns = ns[PART_ALLOCATOR] + ns[PART_PROGRAM] + ns[PART_UNATTRIBUTED];
	/* A process that nobody waits for is sampled, but is in no resource usage. */
	ns[PART_CPU] = fmax(run->cpu_ns, user_ns + ns[PART_KERNEL]);
	ns[PART_KERNEL] = split->sees_kernel ?
				  clamp(run->system_ns, ns[PART_KERNEL], ns[PART_CPU] - user_ns) :
				  run->system_ns;
	ns[PART_UNATTRIBUTED] = ns[PART_CPU] - ns[PART_KERNEL];
	if (!why_not_split(split))
		ns[PART_UNATTRIBUTED] -= ns[PART_ALLOCATOR] + ns[PART_PROGRAM];
	ns[PART_WALL] = run->wall_ns;
	ns[PART_WAITING] = run->wall_ns - ns[PART_CPU];
}

static struct saving compare_sides(double ns[][NR_SIDES], size_t nr)
{
	struct saving saving = { .is_measured = nr, .has_interval = nr > 1 };
	double mean, squares = 0, margin = 0;

	for (size_t round = 0; round < nr; round++)
		for (int side = 0; side < NR_SIDES; side++)
			saving.ns[side] += ns[round][side] / (double)nr;
	mean = saving.ns[SIDE_BEFORE] - saving.ns[SIDE_AFTER];
	for (size_t round = 0; round < nr; round++)
		squares += pow(ns[round][SIDE_BEFORE] - ns[round][SIDE_AFTER] - mean, 2);
	if (saving.has_interval)
		margin = margin_of(squares, nr);
	saving.saved = (struct range){ mean - margin, mean, mean + margin };
	return saving;
}

struct saving saving_in(const struct split *split, enum part part)
{
	double ns[MAX_SPLIT_ROUNDS][NR_SIDES], parts[NR_PARTS];

	if ((part == PART_ALLOCATOR || part == PART_PROGRAM) && why_not_split(split))
		return (struct saving){ 0 };
	for (size_t round = 0; round < split->nr_rounds; round++) {
		for (int side = 0; side < NR_SIDES; side++) {
			divide(split, &split->runs[round][side], parts);
			ns[round][side] = parts[part];
		}
	}
	return compare_sides(ns, split->nr_rounds);
}

bool split_is_settled(const struct split *split)
{
	double run_ns = fmax(saving_in(split, PART_CPU).ns[SIDE_BEFORE],
			     saving_in(split, PART_WALL).ns[SIDE_BEFORE]);

	for (int part = 0; part < PART_UNATTRIBUTED; part++) {
		struct range saved = saving_in(split, part).saved;

		if (saved.high - saved.mid > SETTLED_SHARE * run_ns)
			return false;
	}
	return split->nr_rounds >= MIN_SETTLING_ROUNDS;
}

static int larger_change_first(const void *a, const void *b)
{
	const struct changed_function *first = a, *second = b;

	return larger_first(fabs(first->saving.saved.mid), fabs(second->saving.saved.mid));
}

/*
 * A busy machine slows a function by a factor, so ratios are steadier than differences. Rounds
 * that agree by luck still leave a count as uncertain as its square root.
 */
static bool has_changed(const struct sampled_function *function, size_t nr_rounds)
{
	double logs[MAX_SPLIT_ROUNDS][NR_SIDES], totals[NR_SIDES] = { 0 };
	struct range change;

	for (size_t round = 0; round < nr_rounds; round++) {
		for (int side = 0; side < NR_SIDES; side++) {
			logs[round][side] = log1p(function->samples[round][side]);
			totals[side] += function->samples[round][side];
		}
	}
	change = compare_sides(logs, nr_rounds).saved;
	return fabs(change.mid) > SETTLING_MARGIN * (change.high - change.mid) &&
	       fabs(totals[SIDE_BEFORE] - totals[SIDE_AFTER]) >
		       COUNTING_DEVIATIONS * sqrt(totals[SIDE_BEFORE] + totals[SIDE_AFTER]);
}

struct changed_functions changed_functions(const struct split *split)
{
	struct changed_functions list = { .is_measured = split->nr_rounds >= MIN_LISTING_ROUNDS &&
							 !why_not_split(split) };
	double least_ns = MIN_LISTED_SHARE * saving_in(split, PART_CPU).ns[SIDE_BEFORE];
	double ns[MAX_SPLIT_ROUNDS][NR_SIDES];

	for_each_row(function, &split->functions) {
		struct saving saving;

		if (!list.is_measured || !has_changed(function, split->nr_rounds))
			continue;
		for (size_t round = 0; round < split->nr_rounds; round++)
			for (int side = 0; side < NR_SIDES; side++)
				ns[round][side] = function->samples[round][side] * split->period_ns;
		saving = compare_sides(ns, split->nr_rounds);
		if (fabs(saving.saved.mid) > least_ns)
			push_row(&list, function, saving);
	}
	sort_rows(&list, larger_change_first);
	return list;
}

void split_free(struct split *split)
{
	free(split->functions.rows);
	free(split->timer_failure);
	free(split->failure);
	profile_free(&split->code);
}
