// SPDX-License-Identifier: GPL-2.0
/* The figures behind the verdict: by type of call, by thread, and the run's totals. */
#include <stdlib.h>

#include "model/estimate.h"

static int slower_calls_first(const void *a, const void *b)
{
	const struct call_finding *first = a, *second = b;

	return larger_first(first->inside_ns, second->inside_ns) ?:
		       larger_first((double)first->count, (double)second->count);
}

/* Polls tell the types of call apart, and the account says what their time really comes to. */
static double net_share(const struct account *thread)
{
	return ratio(thread->code_ns + thread->lock_ns + thread->syscall_ns +
			     (double)thread->total.lock_ns,
		     (double)thread->total.inside_ns);
}

static void sum_calls(const struct estimate *estimate, struct findings *findings)
{
	struct call_finding types[NR_CALL_TYPES] = { 0 };

	for_each_row(calls, &estimate->profile->calls) {
		struct call_finding *type = &types[call_type(calls->kind, calls->size_class) |
						   (calls->parallel ? CALL_PARALLEL : 0) |
						   (calls->remote ? CALL_REMOTE : 0)];

		type->kind = calls->kind;
		type->size_class = calls->size_class;
		type->parallel = calls->parallel;
		type->remote = calls->remote;
		type->count = saturating_add(type->count, calls->count);
		type->reused = saturating_add(type->reused, calls->reused);
		type->inside_ns +=
			(double)calls->inside_ns * estimate->threads.rows[calls->thread].on_cpu;
		type->net_ns += (double)calls->inside_ns *
				net_share(&estimate->threads.rows[calls->thread]);
		type->baseline_ns += baseline_ns(estimate, calls);
	}
	for (size_t type = 0; type < ARRAY_SIZE(types); type++)
		if (types[type].count)
			*add_row(&findings->calls) = types[type];
	sort_rows(&findings->calls, slower_calls_first);
}

/* As in valgrind, a realloc() is an allocation and a free. */
static void count_operations(struct findings *findings)
{
	findings->allocations = findings->frees = findings->has_calls ? 0 : NONE;
	for_each_row(type, &findings->calls) {
		if (!call_frees(type->kind))
			findings->allocations = saturating_add(findings->allocations, type->count);
		if (call_frees(type->kind) || type->kind == CALL_REALLOC)
			findings->frees = saturating_add(findings->frees, type->count);
	}
}

static int guiltier_threads_first(const void *a, const void *b)
{
	const struct thread_finding *first = a, *second = b;

	return larger_first(first->lost, second->lost) ?:
		       larger_first(first->busy_ns, second->busy_ns);
}

static void list_threads(const struct estimate *estimate, struct findings *findings)
{
	double critical_ns = 0;

	for_each_row(thread, &estimate->threads)
		critical_ns += thread->critical_ns;
	for_each_row(thread, &estimate->threads)
		push_row(&findings->threads, .row = thread->row,
			 .calls = process_of(estimate, thread)->calls_are_seen ?
					  thread->total.calls :
					  NONE,
			 .busy_ns = busy_ns(&thread->total),
			 .inside_ns = (double)thread->total.inside_ns,
			 .excess_ns = clamp(total_excess_ns(thread), 0, busy_ns(&thread->total)),
			 .lost = findings->lost.mid * ratio(thread->critical_ns, critical_ns));
	sort_rows(&findings->threads, guiltier_threads_first);
}

static void raise_to(int64_t *peak, int64_t value)
{
	if (value > *peak)
		*peak = value;
}

/* Of the whole tree at once, or of one process if its own peak fell between two looks. */
static void find_peaks(const struct profile *profile, struct findings *findings)
{
	int64_t agent_bytes = 0;

	findings->peak_requested_bytes = findings->peak_resident_bytes = NONE;
	for_each_row(process, &profile->processes)
		raise_to(&agent_bytes, process->census[MEMORY_AGENT]);
	for_each_row(interval, &profile->intervals) {
		raise_to(&findings->peak_resident_bytes, interval->resident_bytes - agent_bytes);
		raise_to(&findings->peak_requested_bytes, interval->live_bytes);
	}
	for_each_row(process, &profile->processes) {
		if (process->pid == NONE)
			continue;
		if (process->nr_censuses &&
		    (!findings->largest ||
		     process->peak_resident_bytes > findings->largest->peak_resident_bytes))
			findings->largest = process;
		raise_to(&findings->peak_resident_bytes,
			 process->peak_resident_bytes - process->census[MEMORY_AGENT]);
		raise_to(&findings->peak_requested_bytes, process->peak_live_bytes);
	}
	if (!findings->has_calls)
		findings->peak_requested_bytes = NONE;
}

void find_details(const struct estimate *estimate, struct findings *findings)
{
	sum_calls(estimate, findings);
	count_operations(findings);
	list_threads(estimate, findings);
	find_peaks(estimate->profile, findings);
}
