// SPDX-License-Identifier: GPL-2.0
/* Tells the access samples that waited for memory from those that merely follow a load. */
#include "model/memory/misses.h"

/* Any instruction gets a sample now and then. One that stalls gets more than this. */
#define BACKGROUND_SAMPLES 1
/* A line with this many samples, and this many times the mean, stays in the cache. */
#define HOT_LINE_SAMPLES 3
#define HOT_LINE_FACTOR 4

static struct footprint resident_footprint(const struct accounts *accounts,
					   const struct process_account *process,
					   struct stalls stalls)
{
	struct footprint footprint = footprint_of(accounts, stalls);

	footprint.pages =
		fmin(footprint.pages, or_zero(process->row->peak_resident_bytes) / PAGE_BYTES);
	footprint.lines = fmin(footprint.lines, footprint.pages * PAGE_BYTES / LINE_BYTES);
	return footprint;
}

static void discount_hits(struct stalls timed, struct footprint footprint)
{
	double hot_from =
		HOT_LINE_SAMPLES + HOT_LINE_FACTOR * ratio((double)timed.nr, footprint.lines);
	struct stalls rest = timed;

	sort_rows(&rest, by_line);
	while (rest.nr) {
		struct stalls line = next_group(&rest, by_line);

		for_each_row(stall, &line)
			if ((double)line.nr >= hot_from && !stall->sharing)
				stall->ns = 0;
	}

	rest = timed;
	sort_rows(&rest, by_code);
	while (rest.nr) {
		struct stalls code = next_group(&rest, by_code);

		for_each_row(stall, &code)
			if (!stall->sharing)
				stall->ns *= 1 - BACKGROUND_SAMPLES / (double)code.nr;
	}
}

static bool may_have_waited(const struct stall *stall)
{
	return samples_in(stall) > 0;
}

static bool is_timed(const struct stall *stall)
{
	return !from_hardware(stall);
}

/* Moves them to the front. */
static struct stalls select_stalls(struct stalls all, bool (*wanted)(const struct stall *))
{
	struct stalls selected = { all.rows, 0 };

	for_each_row(stall, &all) {
		struct stall moved = *stall;

		if (!wanted(stall))
			continue;
		*stall = all.rows[selected.nr];
		all.rows[selected.nr++] = moved;
	}
	return selected;
}

struct stalls keep_misses(const struct accounts *accounts, const struct process_account *process,
			  struct stalls samples, struct footprint *footprint)
{
	struct stalls kept = select_stalls(samples, may_have_waited);

	*footprint = resident_footprint(accounts, process, kept);
	discount_hits(select_stalls(kept, is_timed), *footprint);
	return kept;
}
