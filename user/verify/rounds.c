// SPDX-License-Identifier: GPL-2.0
/* Runs every variant once a round, in a new order each time, until there is an answer. */
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/clock.h"
#include "verify/verify.h"

/* A variant that takes this many times the recorded run, and this much more, has hung. */
#define HUNG_FACTOR 10
#define HUNG_EXTRA_NS (5.0 * NSEC_PER_SEC)

#define BAR "##############################"
#define BAR_COLUMNS ((int)sizeof(BAR) - 1)

static double spent_ns(const struct trial *trial)
{
	return (double)(monotonic_ns() - trial->started_ns);
}

/* A log has no line to redraw, so it gets one for rounds 1, 2, 4 and so on. */
static void show_progress(const struct trial *trial, const struct variant *next, bool starts_round)
{
	int done = (int)(BAR_COLUMNS * fmin(1, spent_ns(trial) / trial->budget_ns));
	bool redraws = isatty(STDERR_FILENO);

	if (redraws || (starts_round && !(trial->nr_rounds & (trial->nr_rounds + 1))))
		fprintf(stderr, "[%-*.*s] %3.0f of %.0f s, round %-3zu %-8s%c", BAR_COLUMNS, done,
			BAR, spent_ns(trial) / NSEC_PER_SEC, trial->budget_ns / NSEC_PER_SEC,
			trial->nr_rounds + 1, redraws ? next->name : "", redraws ? '\r' : '\n');
}

static void shuffle(size_t *order, size_t nr)
{
	for (size_t i = 0; i < nr; i++) {
		size_t other = (size_t)random() % (i + 1);

		order[i] = order[other];
		order[other] = i;
	}
}

/* False if it was interrupted. */
static bool run_variant(struct trial *trial, struct variant *variant, double limit_ns)
{
	struct run run = run_once(trial->argv, variant, -1, limit_ns);

	if (run.was_interrupted) {
		free(run.failure);
		return false;
	}
	variant->failure = run.failure;
	*add_row(&variant->times) = run.ns;
	if (run.peak_bytes > variant->peak_bytes)
		variant->peak_bytes = run.peak_bytes;
	return true;
}

static bool run_round(struct trial *trial, double limit_ns)
{
	size_t *order = xcalloc(trial->variants.nr, sizeof(*order));
	bool goes_on = true;

	shuffle(order, trial->variants.nr);
	for (size_t i = 0; i < trial->variants.nr && goes_on; i++) {
		struct variant *variant = &trial->variants.rows[order[i]];

		show_progress(trial, variant, !i);
		goes_on = variant->failure || run_variant(trial, variant, limit_ns);
	}
	free(order);
	return goes_on;
}

static bool is_settled(const struct trial *trial)
{
	for_each_row(variant, &trial->variants)
		if (!measure(trial, variant).is_settled)
			return false;
	return true;
}

void run_rounds(struct trial *trial, double first_ns)
{
	double round_ns = 0;

	trial->ending = ENDED_BY_BUDGET;
	/* One round is run whatever the budget. */
	while (!trial->nr_rounds || spent_ns(trial) + round_ns <= trial->budget_ns) {
		double before_ns = spent_ns(trial);

		if (!run_round(trial, HUNG_FACTOR * first_ns + HUNG_EXTRA_NS)) {
			trial->ending = ENDED_BY_SIGNAL;
			break;
		}
		if (trial->variants.rows->failure)
			break;
		trial->nr_rounds++;
		round_ns = spent_ns(trial) - before_ns;
		if (is_settled(trial)) {
			trial->ending = ENDED_CLEAR;
			break;
		}
	}
	if (isatty(STDERR_FILENO))
		fputs("\033[K", stderr);
}
