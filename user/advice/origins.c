// SPDX-License-Identifier: GPL-2.0
/* Sums the allocations by line, and prices each line by the calls of its sizes. */
#include <string.h>

#include "advice/whatif.h"
#include "model/range.h"
#include "model/sites.h"

/* With fewer polls in a size's calls, their time is luck and the baseline is the better guess. */
#define MIN_TIMED_SAMPLES 5
/* Sites of one size differ, and what replaces a block is not free either. */
static const struct range SAVING_SPREAD = { 0.6, 1, 1.4 };

struct price {
	double ns; /* of an allocation and its free */
	bool is_timed;
};

static struct price price_of(const struct findings *findings, unsigned int size_class)
{
	double allocations = 0, net_ns = 0, baseline_ns = 0;
	bool is_timed;

	for_each_row(type, &findings->calls) {
		if (type->size_class != size_class)
			continue;
		allocations += call_allocates(type->kind) ? (double)type->count : 0;
		net_ns += type->net_ns;
		baseline_ns += type->baseline_ns;
	}
	is_timed = samples_within(findings, net_ns) >= MIN_TIMED_SAMPLES;
	return (struct price){ ratio(is_timed ? net_ns : fmax(net_ns, baseline_ns), allocations),
			       is_timed };
}

/* By thread: how much of its time is the run's, and not spent beside another's. To be freed. */
static double *find_criticalities(const struct profile *profile)
{
	struct slice_row *totals = xcalloc(profile->threads.nr, sizeof(*totals));
	double *shares = xcalloc(profile->threads.nr, sizeof(*shares));

	for_each_row(slice, &profile->slices)
		slice_add(&totals[slice->thread], slice);
	for (size_t id = 0; id < profile->threads.nr; id++)
		shares[id] = busy_ns(&totals[id]) ?
				     ratio((double)totals[id].share_ns, busy_ns(&totals[id])) :
				     1;
	free(totals);
	return shares;
}

static void add_origin(struct origin *sum, const struct origin *origin)
{
	sum->count += origin->count;
	sum->bytes += origin->bytes;
	for (int size_class = 0; size_class < NR_SIZE_CLASSES; size_class++) {
		sum->counts[size_class] += origin->counts[size_class];
		sum->critical_counts[size_class] += origin->critical_counts[size_class];
	}
	sum->saving_ns = add_ranges(sum->saving_ns, origin->saving_ns);
	sum->is_timed |= origin->is_timed;
}

static int by_code(const void *a, const void *b)
{
	return compare_code(&((const struct origin *)a)->code, &((const struct origin *)b)->code);
}

static int dearer_first(const void *a, const void *b)
{
	const struct origin *first = a, *second = b;

	return larger_first(first->saving_ns.mid, second->saving_ns.mid) ?: by_code(a, b);
}

static void list_allocations(const struct findings *findings, const struct walker *walker,
			     struct origins *origins)
{
	double *criticalities = find_criticalities(findings->profile);
	struct price prices[NR_SIZE_CLASSES];

	for (int size_class = 0; size_class < NR_SIZE_CLASSES; size_class++)
		prices[size_class] = price_of(findings, size_class);
	for_each_row(row, &findings->profile->allocations) {
		struct origin *origin = add_row(origins);
		double critical = (double)row->count * criticalities[row->thread];

		origin->code = site_of_frame(walker, row->frame).code;
		origin->count = origin->counts[row->size_class] = (double)row->count;
		origin->critical_counts[row->size_class] = critical;
		origin->bytes = row->bytes;
		origin->saving_ns =
			scale_range(SAVING_SPREAD, critical * prices[row->size_class].ns);
		origin->is_timed = prices[row->size_class].is_timed;
	}
	free(criticalities);
}

/* A block that is kept faults no more, wherever its faults were taken. */
static void list_refaults(const struct findings *findings, const struct walker *walker,
			  struct origins *origins)
{
	double run_ns = findings->wall_ns * (1 - findings->overhead);

	for_each_row(stack, &findings->stacks)
		if (stack->cause == CAUSE_REFAULTS && stack->frame != NONE)
			push_row(origins, .code = site_of_frame(walker, stack->frame).code,
				 .saving_ns = scale_range(SAVING_SPREAD, stack->lost * run_ns),
				 .is_timed = true);
}

struct origins find_origins(const struct findings *findings)
{
	struct walker walker = walker_of(findings->profile);
	struct origins origins = { 0 };
	size_t nr = 0;

	list_allocations(findings, &walker, &origins);
	list_refaults(findings, &walker, &origins);
	sort_rows(&origins, by_code);
	for (size_t start = 0, end; start < origins.nr; start = end) {
		struct origin sum = origins.rows[start];

		for (end = start + 1; end < origins.nr && !by_code(&sum, &origins.rows[end]); end++)
			add_origin(&sum, &origins.rows[end]);
		if (sum.count)
			origins.rows[nr++] = sum;
	}
	origins.nr = nr;
	sort_rows(&origins, dearer_first);
	free(walker.first_symbols);
	return origins;
}

static bool is_named(const struct code *code, const char *pattern)
{
	const char *function = code->function ?: "";
	size_t length = strlen(pattern);
	char *place = code_place(code);
	bool is_there = !strcmp(place, lbasename(pattern));

	free(place);
	/* C++ names come with their parameters, and the compiler's clones with a suffix. */
	return is_there ||
	       (length && !strncmp(function, pattern, length) && strchr("(<.", function[length]));
}

bool choose_origins(const struct origins *origins, const char *pattern, struct forecast *forecast)
{
	char *end;
	long number = strtol(pattern, &end, 10);

	for_each_row(origin, origins) {
		if (*end ? !is_named(&origin->code, pattern) : origin - origins->rows + 1 != number)
			continue;
		if (forecast->nr_origins++)
			add_origin(&forecast->origin, origin);
		else
			forecast->origin = *origin;
	}
	return forecast->nr_origins;
}
