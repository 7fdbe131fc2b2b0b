// SPDX-License-Identifier: GPL-2.0
/* Runs every cause's estimator, and settles their claims so that no time counts twice. */
#include "model/account/split.h"
#include "model/cause/estimate.h"
#include "model/memory/latency.h"
#include "model/memory/misses.h"
#include "model/memory/sharing.h"

static void settle(struct stalls stalls, enum cause cause, const double *avoidable)
{
	for_each_row(stall, &stalls) {
		if (stall->sharing && !cause_types[cause]->claims_contended)
			continue;
		if (avoidable[stall->id] > stall->avoidable) {
			stall->cause = cause;
			stall->avoidable = fmin(avoidable[stall->id], 1);
		}
	}
}

/* Leaves each stall with the part of its time that it waited, and the part that is blamed. */
static void price_stalls(const struct accounts *accounts, struct stalls stalls,
			 struct footprint footprint)
{
	double missed = 1 - ratio(cache_ns(accounts, 0), load_ns(accounts, footprint));

	for_each_row(stall, &stalls) {
		double waited = stall->sharing ? 1 : missed;

		stall->blamed_ns = stall->ns * fmin(stall->avoidable, waited);
		stall->ns *= waited;
	}
}

/* A site is shown by its first sample, which must not depend on the estimators' own sorting. */
static int by_size_code_and_object(const void *a, const void *b)
{
	return by_object_size(a, b) ?: by_code(a, b) ?: by_object(a, b);
}

static struct process_stalls blame_stalls(const struct accounts *accounts,
					  const struct process_account *process,
					  struct stalls samples)
{
	struct footprint footprint;
	struct stalls stalls = keep_misses(accounts, process, samples, &footprint);

	for (size_t id = 0; id < stalls.nr; id++)
		stalls.rows[id].id = id;
	for (int cause = 0; cause < NR_CAUSES; cause++) {
		struct process_stalls view = { process, stalls.rows, stalls.nr, footprint };
		struct claim claim;

		if (!cause_types[cause]->claim)
			continue;
		claim = cause_types[cause]->claim(accounts, &view);
		settle(stalls, cause, claim.avoidable);
		footprint.lines = fmax(footprint.lines, claim.cache_lines);
		free(claim.avoidable);
	}
	price_stalls(accounts, stalls, footprint);
	sort_rows(&stalls, by_size_code_and_object);
	return (struct process_stalls){ process, stalls.rows, stalls.nr, footprint };
}

static struct stall stall_of(const struct accounts *accounts, const struct access_row *row)
{
	return (struct stall){ .row = row,
			       .process = accounts->threads.rows[row->thread].row->process,
			       .ns = access_ns(accounts, row) };
}

static struct stall_survey survey_stalls(const struct accounts *accounts)
{
	struct stall_survey survey = { 0 };
	struct stalls rest;

	for_each_row(row, &accounts->profile->accesses)
		*add_row(&survey.samples) = stall_of(accounts, row);
	for_each_row(row, &accounts->profile->lines)
		*add_row(&survey.samples) = stall_of(accounts, row);
	sort_rows(&survey.samples, by_process);

	for (rest = (struct stalls){ survey.samples.rows, survey.samples.nr };
	     rest.rows && rest.nr;) {
		struct stalls own = next_group(&rest, by_process);
		const struct process_account *process =
			&accounts->processes.rows[own.rows->process];

		/* A row that sums many processes mixes their addresses. */
		if (process->row->pid == NONE)
			continue;
		find_contended_lines(accounts, own, &survey.lines);
		*add_row(&survey.processes) = blame_stalls(accounts, process, own);
	}
	return survey;
}

static struct excess *find_excess(const struct accounts *accounts,
				  const struct stall_survey *stalls)
{
	struct excess *excess = xcalloc(accounts->threads.nr, sizeof(*excess));

	for_each_row(stall, &stalls->samples)
		excess[stall->row->thread].ns[stall->cause] +=
			wall_time(&accounts->threads.rows[stall->row->thread], stall->blamed_ns);
	for (int cause = 0; cause < NR_CAUSES; cause++) {
		double *excess_ns;

		if (!cause_types[cause]->excess_ns)
			continue;
		excess_ns = cause_types[cause]->excess_ns(accounts, stalls);
		for (size_t id = 0; id < accounts->threads.nr; id++)
			excess[id].ns[cause] = excess_ns[id];
		free(excess_ns);
	}
	return excess;
}

struct estimate estimate_causes(const struct profile *profile, enum scenario scenario)
{
	struct estimate estimate = { .accounts = split_run(profile, scenario) };

	estimate.stalls = survey_stalls(&estimate.accounts);
	estimate.excess = find_excess(&estimate.accounts, &estimate.stalls);
	return estimate;
}

void estimate_free(struct estimate *estimate)
{
	accounts_free(&estimate->accounts);
	free(estimate->stalls.samples.rows);
	free(estimate->stalls.processes.rows);
	free(estimate->stalls.lines.rows);
	free(estimate->excess);
}
