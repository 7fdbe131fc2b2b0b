// SPDX-License-Identifier: GPL-2.0
/* Goes through an allocator's remedies, and keeps those that are worth trying in this run. */
#include "advice/settings.h"

/* Fewer calls a second than this can share one lock. */
#define RARE_CALLS 10000

static double most_threads_at_once(const struct findings *findings)
{
	const struct profile *profile = findings->profile;
	double most = 1, nr = 0;

	for_each_row(slice, &profile->slices) {
		if (slice > profile->slices.rows && slice->interval != slice[-1].interval)
			nr = 0;
		nr += slice->calls && profile->threads.rows[slice->thread].process ==
					      findings->subject - profile->processes.rows;
		most = fmax(most, nr);
	}
	return most;
}

static struct heap_use heap_use_of(const struct findings *findings)
{
	const struct process_row *process = findings->subject;
	const struct profile *profile = findings->profile;
	struct heap_use run = {
		.version = process->allocator_version,
		.settings = process->settings,
		.peak_bytes = fmax((double)process->peak_live_bytes,
				   or_zero(process->peak_resident_bytes)),
		.nr_threads = most_threads_at_once(findings),
		.nr_cpus = (double)profile->run.rows->nr_cpus,
		.has_rare_calls = (double)findings->allocations <=
				  RARE_CALLS * findings->wall_ns / NSEC_PER_SEC,
	};

	for_each_row(type, &findings->calls)
		if ((call_frees(type->kind) || type->kind == CALL_REALLOC) && type->count > 1)
			run.freed_classes |= 1U << type->size_class;
	for_each_row(calls, &profile->calls)
		if (calls->size_class == SIZE_CLASS_HUGE && call_allocates(calls->kind) &&
		    !is_main_thread(profile, &profile->threads.rows[calls->thread]))
			run.threads_take_huge_blocks = true;
	return run;
}

struct tuned_settings tune_settings(const struct findings *findings)
{
	const struct allocator *allocator = allocator_named(findings->allocator);
	struct tuned_settings tuned = { 0 };
	struct heap_use run;
	struct plan plan;

	/* One that is linked in has no known version, and may read other variables. */
	if (!findings->has_calls || !allocator || !allocator->tuning)
		return tuned;
	run = heap_use_of(findings);
	plan = (struct plan){ .tuning = allocator->tuning, .run = &run };
	for (size_t i = 0; i < plan.tuning->nr_tunables; i++) {
		const struct tunable *tunable = &plan.tuning->tunables[i];
		struct remedy_gain step = gain_of(findings, &run, tunable);

		plan.cache_bytes = 0;
		if (step.gain.mid < MIN_ADVISED_GAIN || !plan_tunable(&plan, tunable))
			continue;
		step.extra_bytes += fmin(plan.cache_bytes * run.nr_threads, run.peak_bytes);
		*add_row(&tuned.steps) = step;
	}
	tuned.env = plan_finish(&plan);
	tuned.is_overridden = allocator->obeys_mallopt && setting_in(run.settings, "M_");
	return tuned;
}
