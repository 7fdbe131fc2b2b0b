// SPDX-License-Identifier: GPL-2.0
#include "model/cause/placement.h"

double *placement_excess_ns(const struct accounts *accounts, const struct survey *survey,
			    enum gain gain)
{
	double *excess_ns = xcalloc(accounts->threads.nr, sizeof(*excess_ns));

	for (size_t id = 0; id < accounts->threads.nr; id++)
		excess_ns[id] = wall_time(&accounts->threads.rows[id],
					  survey->layout.threads.rows[id].of[gain]);
	return excess_ns;
}

/* By process, the thread that would save most. To be freed. */
static int64_t *find_main_losers(const struct accounts *accounts, const struct survey *survey,
				 enum gain gain)
{
	int64_t *losers = xcalloc(accounts->processes.nr, sizeof(*losers));
	const struct gains *saved = survey->layout.threads.rows;

	for (size_t id = 0; id < accounts->processes.nr; id++)
		losers[id] = NONE;
	for (int64_t id = 0; id < (int64_t)accounts->threads.nr; id++) {
		int64_t *loser = &losers[accounts->threads.rows[id].row->process];

		if (*loser == NONE || saved[id].of[gain] > saved[*loser].of[gain])
			*loser = id;
	}
	return losers;
}

/* Traces say when, and their sums by site say where. */
void blame_placement(const struct accounts *accounts, const struct survey *survey, enum gain gain,
		     struct blames *blames)
{
	const struct process_layout *processes = survey->layout.processes.rows;
	int64_t *losers = find_main_losers(accounts, survey, gain);

	for_each_row(trace, &accounts->profile->traces) {
		int64_t process = accounts->threads.rows[trace->thread].row->process;

		push_row(blames, trace->thread, trace->time_ns, NONE, NONE,
			 trace->ns * trace_gains(&processes[process], trace).of[gain]);
	}
	for_each_row(row, &accounts->profile->misses) {
		const struct process_layout *process = &processes[row->process];
		struct gains gains =
			gains_of(row->misses[PLACEMENT_REAL], row->misses[PLACEMENT_MODEL]);

		if (losers[row->process] != NONE)
			push_row(blames, losers[row->process], NONE, row->site, row->code,
				 gains.of[gain] * process->miss_instructions *
					 (1 - process->stalled));
	}
	free(losers);
}
