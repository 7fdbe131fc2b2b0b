// SPDX-License-Identifier: GPL-2.0
/* Leaves each access sample with the time that it waited, and finds the contended lines. */
#include "model/memory/latency.h"
#include "model/memory/misses.h"
#include "model/memory/sharing.h"
#include "model/memory/survey.h"

/* The map is read a little late, by when most blocks of a short life are free again. */
#define MIN_LIVE_SHARE 0.2

static void mark_block_loads(struct stalls rest)
{
	sort_rows(&rest, by_code);
	while (rest.nr) {
		struct stalls code = next_group(&rest, by_code);
		double nr_live = 0;

		for_each_row(stall, &code)
			nr_live += stall->row->in_allocator && stall->row->object != NONE;
		for_each_row(stall, &code)
			stall->is_block_load = stall->row->in_allocator &&
					       nr_live >= MIN_LIVE_SHARE * (double)code.nr;
	}
}

static struct process_stalls price_stalls(const struct accounts *accounts,
					  const struct process_account *process,
					  struct stalls samples)
{
	struct footprint footprint;
	struct stalls stalls = keep_misses(accounts, process, samples, &footprint);
	double missed = 1 - ratio(cache_ns(accounts, 0), load_ns(accounts, footprint));

	mark_block_loads(stalls);
	for_each_row(stall, &stalls)
		stall->ns *= stall->sharing ? 1 : missed;
	return (struct process_stalls){ process, stalls.rows, stalls.nr, footprint };
}

static struct stall stall_of(const struct accounts *accounts, const struct access_row *row)
{
	return (struct stall){ .row = row,
			       .process = accounts->threads.rows[row->thread].row->process,
			       .ns = access_ns(accounts, row) };
}

struct stall_survey survey_stalls(const struct accounts *accounts)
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
		*add_row(&survey.processes) = price_stalls(accounts, process, own);
	}
	return survey;
}

void stall_survey_free(struct stall_survey *survey)
{
	free(survey->samples.rows);
	free(survey->processes.rows);
	free(survey->lines.rows);
}
