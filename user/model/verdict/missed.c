// SPDX-License-Identifier: GPL-2.0
/* Sums what the recorder could not watch, and how much of a loss that could hide. */
#include "model/verdict/missed.h"

static int64_t count_of(int64_t value)
{
	return value == NONE ? 0 : value;
}

/* As under a bad allocator: each call takes a lock, and each page that is allocated faults. */
static double most_untimed_ns(const struct profile *profile, int64_t nr_calls)
{
	const struct calibration_row *costs = profile->calibration.rows;

	return (double)nr_calls * costs->shared_call_ns +
	       or_zero(profile->run.rows->untimed_bytes) / PAGE_BYTES * costs->fault_ns;
}

struct missed find_missed(const struct findings *findings)
{
	const struct profile *profile = findings->profile;
	const struct run_row *run = profile->run.rows;
	struct missed missed = {
		.is_known = run->untimed_bytes != NONE,
		.wall_ns = (double)run->wall_ns,
		.nr_processes = count_of(run->nr_untimed_processes),
		.unwatched_ns = or_zero(run->unwatched_ns),
		.nr_lost_samples = count_of(run->nr_lost_samples),
		.has_uncounted = run->missed_processes > 0,
	};

	for_each_row(calls, &profile->calls)
		missed.nr_calls = saturating_add(missed.nr_calls, count_of(calls->untimed));
	missed.most_untimed_ns = most_untimed_ns(profile, missed.nr_calls);
	for_each_row(process, &profile->processes) {
		missed.nr_threads = saturating_add(missed.nr_threads, process->nr_unseen_threads);
		missed.nr_partial_maps += process->map_is_partial > 0;
		missed.nr_without_sites += process->nr_contexts_without_caller > 0;
		missed.nr_without_owners += process->nr_contexts_without_thread > 0;
	}
	for_each_row(thread, &profile->threads)
		missed.nr_kept_samples =
			saturating_add(missed.nr_kept_samples, thread->timer_samples);
	missed.lacks_subjects_map = findings->subject && findings->subject->map_is_partial > 0;
	return missed;
}

void missed_add(struct missed *sum, const struct missed *missed)
{
	sum->is_known |= missed->is_known;
	sum->wall_ns += missed->wall_ns;
	sum->nr_calls = saturating_add(sum->nr_calls, missed->nr_calls);
	sum->nr_processes = saturating_add(sum->nr_processes, missed->nr_processes);
	sum->nr_threads = saturating_add(sum->nr_threads, missed->nr_threads);
	sum->most_untimed_ns += missed->most_untimed_ns;
	sum->unwatched_ns += missed->unwatched_ns;
	sum->nr_lost_samples = saturating_add(sum->nr_lost_samples, missed->nr_lost_samples);
	sum->nr_kept_samples = saturating_add(sum->nr_kept_samples, missed->nr_kept_samples);
	sum->nr_partial_maps += missed->nr_partial_maps;
	sum->nr_without_sites += missed->nr_without_sites;
	sum->nr_without_owners += missed->nr_without_owners;
	sum->has_uncounted |= missed->has_uncounted;
	sum->lacks_subjects_map |= missed->lacks_subjects_map;
}
