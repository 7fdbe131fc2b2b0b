// SPDX-License-Identifier: GPL-2.0
/* The findings about slow accesses that lie beside the loss: where stalls go, and shared lines. */
#include "model/memory/latency.h"
#include "model/sites.h"
#include "model/verdict/accesses.h"
#include "model/verdict/evidence.h"

#define MAX_LISTED_LINES 20

static enum stall_kind kind_of(const struct stall *stall)
{
	if (stall->row->in_allocator)
		return STALL_IN_CALLS;
	return stall->row->object == NONE ? STALL_NOT_HEAP : STALL_HEAP_PROGRAM;
}

static void sum_stalls(const struct accounts *accounts, const struct stall_survey *stalls,
		       struct findings *findings)
{
	for_each_row(process, &stalls->processes) {
		double walk_share = ratio(tlb_ns(accounts, process->footprint.pages),
					  load_ns(accounts, process->footprint));

		for_each_row(stall, process) {
			double scale = share_of_run(accounts, stall->row->thread);

			findings->stalls[kind_of(stall)] += scale * (stall->ns - stall->blamed_ns);
			findings->stalls[STALL_HEAP_ALLOCATOR] += scale * stall->blamed_ns;
			if (from_hardware(stall)) {
				findings->nr_misses += samples_in(stall);
				findings->blamed_misses[stall->cause] +=
					samples_in(stall) * stall->avoidable;
			}
			if (!stall->sharing)
				findings->huge_page_gain +=
					scale * (stall->ns - stall->blamed_ns) * walk_share;
		}
	}
	for_each_row(thread, &accounts->threads)
		findings->stalls[STALL_UNATTRIBUTED] +=
			thread->row->unattributed_ns *
			share_of_run(accounts, thread - accounts->threads.rows);
}

static int dearer_lines_first(const void *a, const void *b)
{
	const struct line_finding *first = a, *second = b;

	return larger_first(first->cost, second->cost) ?:
		       larger_first((double)first->parties->nr_samples,
				    (double)second->parties->nr_samples);
}

static void list_lines(const struct estimate *estimate, struct findings *findings)
{
	struct walker walker = walker_of(findings->profile);

	for_each_row(line, &estimate->stalls.lines) {
		*add_row(&findings->lines) = *line;
		findings->sharing[line->sharing].cost += line->cost;
		findings->sharing[line->sharing].nr_lines++;
	}
	sort_rows(&findings->lines, dearer_lines_first);
	if (findings->lines.nr > MAX_LISTED_LINES)
		findings->lines.nr = MAX_LISTED_LINES;
	for_each_row(line, &findings->lines) {
		for (int i = 0; i < line->nr_parties; i++) {
			struct party *party = &line->parties[i];

			party->code = site_of_frame(&walker, party->row->code).code;
			party->allocated_at = site_of_frame(&walker, party->row->site).code;
		}
	}
	free(walker.first_symbols);
}

void find_accesses(const struct estimate *estimate, struct findings *findings)
{
	findings->has_stalls = findings->has_estimate && findings->has_calls &&
			       findings->profile->run.rows->timer_mode != TIMER_OFF;
	sum_stalls(&estimate->accounts, &estimate->stalls, findings);
	list_lines(estimate, findings);
	find_sharing_sites(estimate, findings);
}
