// SPDX-License-Identifier: GPL-2.0
/* Compares each variant with the baseline of the same round, which cancels the machine's drift. */
#include "base/arithmetic.h"
#include "verify/verify.h"

/* A difference this small is none, for anyone choosing an allocator. */
#define NEGLIGIBLE 0.03

static double log_ratio(const struct trial *trial, const struct variant *variant, size_t round)
{
	return log(variant->times.rows[round] / trial->variants.rows->times.rows[round]);
}

static void judge(struct measurement *result, double mean, double margin, size_t nr)
{
	bool is_negligible = fabs(mean) + margin < NEGLIGIBLE;

	if (is_negligible)
		result->standing = VARIANT_SAME;
	else if (fabs(mean) > margin)
		result->standing = mean < 0 ? VARIANT_FASTER : VARIANT_SLOWER;
	result->is_settled = nr >= MIN_SETTLING_ROUNDS &&
			     (is_negligible || fabs(mean) > SETTLING_MARGIN * margin);
}

struct measurement measure(const struct trial *trial, const struct variant *variant)
{
	struct measurement result = { .standing = VARIANT_UNCLEAR };
	double log_ns = 0, mean = 0, squares = 0, margin = 0;
	size_t nr = trial->nr_rounds;

	if (variant->failure)
		return (struct measurement){ .standing = VARIANT_FAILED, .is_settled = true };
	if (!nr)
		return result;
	for (size_t round = 0; round < nr; round++) {
		log_ns += log(variant->times.rows[round]) / (double)nr;
		mean += log_ratio(trial, variant, round) / (double)nr;
	}
	for (size_t round = 0; round < nr; round++)
		squares += pow(log_ratio(trial, variant, round) - mean, 2);
	result.has_time = true;
	result.has_interval = nr > 1;
	if (result.has_interval) {
		margin = margin_of(squares, nr);
		judge(&result, mean, margin, nr);
	}
	result.ns = exp(log_ns);
	result.gain =
		(struct range){ 1 - exp(mean + margin), 1 - exp(mean), 1 - exp(mean - margin) };
	return result;
}

const struct variant *winner_of(const struct trial *trial)
{
	const struct variant *winner = NULL;
	double best = 0;

	for_each_row(variant, &trial->variants) {
		struct measurement result = measure(trial, variant);

		if (result.standing == VARIANT_FASTER && result.gain.mid > best) {
			best = result.gain.mid;
			winner = variant;
		}
	}
	return winner;
}
