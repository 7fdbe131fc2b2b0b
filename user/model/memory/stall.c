// SPDX-License-Identifier: GPL-2.0
/* Sorts and groups access samples, and counts the lines and pages that they range over. */
#include "model/memory/stall.h"

int by_line(const void *a, const void *b)
{
	return compare_integers(((const struct stall *)a)->row->address / LINE_BYTES,
				((const struct stall *)b)->row->address / LINE_BYTES);
}

static int by_page(const void *a, const void *b)
{
	return compare_integers(((const struct stall *)a)->row->address / PAGE_BYTES,
				((const struct stall *)b)->row->address / PAGE_BYTES);
}

int by_line_and_time(const void *a, const void *b)
{
	return by_line(a, b) ?:
			       compare_integers(((const struct stall *)a)->row->time_ns,
						((const struct stall *)b)->row->time_ns);
}

int by_code(const void *a, const void *b)
{
	return compare_integers(((const struct stall *)a)->row->code,
				((const struct stall *)b)->row->code);
}

struct stalls next_group(struct stalls *rest, stall_order *order)
{
	struct stalls group = { rest->rows, 0 };

	while (group.nr < rest->nr && !order(group.rows, &group.rows[group.nr]))
		group.nr++;
	if (group.nr)
		*rest = (struct stalls){ rest->rows + group.nr, rest->nr - group.nr };
	return group;
}

/* Chao's estimator: those seen once and those seen twice tell how many were not seen. */
static double count_distinct_by(const struct accounts *accounts, struct stalls rest,
				stall_order *order, bool hardware)
{
	double seen = 0, once = 0, twice = 0;

	while (rest.rows && rest.nr) {
		struct stalls group = next_group(&rest, order);
		double nr = 0;

		for_each_row(stall, &group)
			nr += from_hardware(stall) == hardware ? samples_in(stall) : 0;
		seen += nr > 0;
		once += nr == 1;
		twice += nr == 2;
	}
	/* With none seen twice, it is only a lower limit. */
	return seen +
	       once * fmax(0, once - 1) / (2 * (twice + BY_SCENARIO(accounts, 1, 0.25, 0.05)));
}

/* The hardware's table drops lines that were seen once, so they must not mix with the timer's. */
static double count_distinct(const struct accounts *accounts, struct stalls stalls,
			     stall_order *order)
{
	return fmax(count_distinct_by(accounts, stalls, order, false),
		    count_distinct_by(accounts, stalls, order, true));
}

/* Leaves @stalls in order of address. */
struct footprint footprint_of(const struct accounts *accounts, struct stalls stalls)
{
	struct footprint footprint;

	sort_rows(&stalls, by_line_and_time);
	footprint.pages = count_distinct(accounts, stalls, by_page);
	footprint.lines = fmin(count_distinct(accounts, stalls, by_line),
			       footprint.pages * PAGE_BYTES / LINE_BYTES);
	return footprint;
}

int by_process(const void *a, const void *b)
{
	return compare_integers(((const struct stall *)a)->process,
				((const struct stall *)b)->process);
}
