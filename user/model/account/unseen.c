// SPDX-License-Identifier: GPL-2.0
/*
 * An allocator that was found by its symbols. Timer samples say how long it ran,
 * but with no count of its calls nothing says how long it should have.
 */
#include "model/account/unseen.h"

/* Beside the agent's allocator, one that takes this share of the CPU time is in use. */
#define IN_USE_SHARE 0.01
/* Fewer calls than this are the C library's own, and the program allocates elsewhere. */
#define FEW_CALLS_PER_MS 1

static double found_ns(const struct accounts *accounts, const struct thread_row *row)
{
	return place_ns(accounts, row, PLACE_FOUND) + place_ns(accounts, row, PLACE_FOUND_LOCK) +
	       place_ns(accounts, row, PLACE_FOUND_MEMORY_SYSCALL);
}

static bool calls_are_seen(const struct process_account *process)
{
	if (!process->row->allocator || process->row->own_malloc)
		return false;
	/* Samples cannot be placed in a stripped one, so nothing shows that it is idle. */
	if (process->row->found_is_stripped > 0)
		return false;
	return !process->row->found_allocator ||
	       (process->found_ns < IN_USE_SHARE * process->cpu_ns &&
		process->frees > FEW_CALLS_PER_MS * process->cpu_ns / NSEC_PER_MSEC);
}

static void add_found_time(struct accounts *accounts, struct account *thread)
{
	struct process_account *process = &accounts->processes.rows[thread->row->process];
	double syscall_ns = place_ns(accounts, thread->row, PLACE_FOUND_MEMORY_SYSCALL);

	/* It may be a fast allocator called very often. */
	thread->code_ns +=
		place_ns(accounts, thread->row, PLACE_FOUND) * BY_SCENARIO(accounts, 0, 0.5, 0.9);
	thread->lock_ns += place_ns(accounts, thread->row, PLACE_FOUND_LOCK);
	thread->syscall_ns += syscall_ns;
	process->syscall_ns += syscall_ns;
	process->own_syscall_ns += place_ns(accounts, thread->row, PLACE_PROGRAM_MEMORY_SYSCALL);
}

void add_unseen_allocators(struct accounts *accounts)
{
	for_each_row(thread, &accounts->threads) {
		struct process_account *process = &accounts->processes.rows[thread->row->process];

		process->cpu_ns += or_zero(thread->row->cpu_ns);
		process->found_ns += found_ns(accounts, thread->row);
	}
	for_each_row(process, &accounts->processes) {
		process->calls_are_seen = calls_are_seen(process);
		process->is_judged =
			process->calls_are_seen ||
			(process->row->found_allocator && process->row->found_is_stripped <= 0 &&
			 accounts->profile->run.rows->timer_mode != TIMER_OFF);
	}
	for_each_row(thread, &accounts->threads)
		if (!process_of(accounts, thread)->calls_are_seen)
			add_found_time(accounts, thread);
}
