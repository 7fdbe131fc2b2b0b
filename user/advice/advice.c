// SPDX-License-Identifier: GPL-2.0
/* Orders the advice by how easy it is to try: a setting, another allocator, a change of code. */
#include "advice/advice.h"
#include "advice/gain.h"
#include "model/cause/table.h"
#include "model/range.h"

/* Of the loss: advice on a smaller cause would distract from the rest. */
#define MIN_ADVISED_SHARE 0.15
/* Of the loss: settings that win back less come last, however easy they are. */
#define MIN_FIRST_SHARE 0.1

/* The causes add up to the loss, but one that is listed as not measured may hold most of it. */
static bool knows_largest_cause(const struct findings *findings)
{
	return findings->causes.rows->lost.mid >= findings->lost.mid / NR_CAUSES;
}

/* No setting stops what the program asks for, and another allocator would only ignore the call. */
static bool advise_less_upkeep(const struct findings *findings, struct advice_list *list)
{
	const struct cause_finding *cause = findings->causes.rows;
	double all_ns = 0, upkeep_ns = 0;

	for_each_row(type, &findings->calls) {
		all_ns += type->net_ns;
		upkeep_ns += type->kind == CALL_UPKEEP ? type->net_ns : 0;
	}
	if (upkeep_ns <= all_ns / 2 || cause_stage(cause->id) == STAGE_USE)
		return false;
	for_each_row(caller, &findings->causes) {
		if (cause_stage(caller->id) != STAGE_CALL || !caller->sites.nr)
			continue;
		push_row(list, ADVICE_UPKEEP, cause->id,
			 scale_range(findings->lost, upkeep_ns / all_ns), NONE,
			 .code = &caller->sites.rows->code);
		return true;
	}
	return false;
}

static void advise_allocator(const struct findings *findings, struct advice_list *list)
{
	const struct cause_finding *cause = findings->causes.rows;

	for_each_allocator(other) {
		const char *reason = other->strengths[cause_cure(cause->id)];

		if (!reason || other == allocator_named(findings->allocator))
			continue;
		push_row(list, ADVICE_ALLOCATOR, cause->id,
			 { cause->lost.low / 2, findings->lost.mid, findings->lost.high }, NONE,
			 .allocator = other, .reason = reason);
		return;
	}
}

static void advise_changes(const struct findings *findings, struct advice_list *list)
{
	double least = fmax(MIN_ADVISED_GAIN, MIN_ADVISED_SHARE * findings->lost.mid);

	for_each_row(cause, &findings->causes) {
		const struct site *site = cause->sites.rows;

		if (cause->sites.nr && (cause == findings->causes.rows || cause->lost.mid >= least))
			push_row(list, ADVICE_CODE, cause->id,
				 scale_range(cause->lost, site->share), NONE, .code = &site->code);
	}
}

static struct advice advise_settings(const struct findings *findings)
{
	struct advice advice = { ADVICE_SETTINGS, .settings = tune_settings(findings) };
	double largest = 0;

	for_each_row(step, &advice.settings.steps) {
		if (step->gain.mid > largest) {
			largest = step->gain.mid;
			advice.cause = step->cause;
		}
		advice.gain = add_ranges(advice.gain, step->gain);
		advice.gain.mid = fmin(advice.gain.mid, MAX_LOST);
		advice.gain.high =
			fmax(advice.gain.mid, fmin(advice.gain.high, findings->lost.high));
		advice.extra_bytes = saturating_add(advice.extra_bytes,
						    (int64_t)clamp(step->extra_bytes, 0, 0x1p62));
	}
	return advice;
}

struct advice_list find_advice(const struct findings *findings)
{
	struct advice_list list = { 0 };
	struct advice settings;
	bool is_first;

	if (findings->verdict != VERDICT_SLOWED || !findings->causes.nr ||
	    advise_less_upkeep(findings, &list))
		return list;
	settings = advise_settings(findings);
	is_first = settings.gain.mid >= MIN_FIRST_SHARE * findings->lost.mid;
	if (settings.settings.steps.nr && is_first)
		*add_row(&list) = settings;
	if (knows_largest_cause(findings)) {
		advise_allocator(findings, &list);
		advise_changes(findings, &list);
	}
	if (settings.settings.steps.nr && !is_first)
		*add_row(&list) = settings;
	return list;
}

void advice_free(struct advice_list *list)
{
	for_each_row(advice, list) {
		settings_free(&advice->settings.env);
		free(advice->settings.steps.rows);
	}
	free(list->rows);
}
