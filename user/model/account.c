// SPDX-License-Identifier: GPL-2.0
/* Splits each thread's time inside the allocator, as finely as the sources allow. */
#include <stdlib.h>

#include "model/estimate.h"

/* The calibrated cost of a fault counts as this many timer samples of it. */
#define CALIBRATION_WEIGHT 4
/* A thread that slept in this share of its time inside calls was contending for a lock. */
#define CONTENDED_SHARE 0.02
/* A real heap's pages cost up to this many times the calibration's to release. */
#define RELEASE_SPREAD 2

static double placed_samples(const struct thread_row *row)
{
	double nr = 0;

	for (int place = 0; place < NR_PLACES; place++)
		nr += (double)row->places[place];
	return nr;
}

static double place_ns(const struct estimate *estimate, const struct thread_row *row,
		       enum place place)
{
	return ratio((double)row->places[place], placed_samples(row)) * (double)row->timer_samples *
	       (double)estimate->profile->run.rows->timer_period_ns;
}

static double share_on_cpu(const struct account *thread)
{
	const struct thread_row *row = thread->row;

	if (row->cpu_ns <= 0)
		return 1;
	return (double)row->cpu_ns /
	       fmax((double)row->cpu_ns + or_zero(row->runqueue_ns), (double)thread->total.active_ns);
}

static double cost_of_fault(const struct estimate *estimate, const struct thread_row *row)
{
	const struct run_row *run = estimate->profile->run.rows;
	double prior_ns = CALIBRATION_WEIGHT * (double)run->timer_period_ns;
	double calibrated_ns = estimate->costs->fault_ns;

	if (run->timer_mode == TIMER_KERNEL)
		return ratio(prior_ns + place_ns(estimate, row, PLACE_PROGRAM_FAULT) +
				     place_ns(estimate, row, PLACE_ALLOCATOR_FAULT),
			     ratio(prior_ns, calibrated_ns) + or_zero(row->faults));
	/* System time comes in ticks, so a short thread may show none. */
	if (row->system_ns > 0 && row->faults > 0)
		return fmin(calibrated_ns, (double)row->system_ns / (double)row->faults);
	return calibrated_ns;
}

static bool split_by_samples(struct account *thread, double inside_ns)
{
	const int64_t *places = thread->row->places;
	double code = (double)places[PLACE_ALLOCATOR];
	double lock = (double)places[PLACE_ALLOCATOR_SPIN] +
		      (double)places[PLACE_ALLOCATOR_LOCK_SYSCALL];
	double syscall = (double)places[PLACE_ALLOCATOR_MEMORY_SYSCALL];
	double fault = (double)places[PLACE_ALLOCATOR_FAULT];
	double sample_ns = ratio(inside_ns, code + lock + syscall + fault);

	thread->code_ns = code * sample_ns;
	thread->lock_ns = lock * sample_ns;
	thread->syscall_ns = syscall * sample_ns;
	thread->inside_fault_ns = fault * sample_ns;
	return sample_ns > 0;
}

static void split_off_faults(struct account *thread, double inside_ns)
{
	double faults = fmin(thread->row->inside_faults, or_zero(thread->row->faults));

	thread->inside_fault_ns = fmin(inside_ns, faults * thread->fault_ns);
	thread->code_ns = inside_ns - thread->inside_fault_ns;
}

/* A timer that is blind in the kernel: what it missed of the time inside calls was spent there. */
static void split_off_kernel(const struct estimate *estimate, struct account *thread)
{
	const struct thread_row *row = thread->row;
	double spin_ns = fmin(thread->code_ns, place_ns(estimate, row, PLACE_ALLOCATOR_SPIN));
	double kernel_ns = clamp(thread->code_ns - spin_ns - place_ns(estimate, row, PLACE_ALLOCATOR),
				 0, or_zero(row->system_ns));
	double release_ns = or_zero(row->faults) * estimate->costs->release_ns * RELEASE_SPREAD;
	bool contended =
		(double)thread->total.lock_ns > CONTENDED_SHARE * (double)thread->total.inside_ns;

	thread->syscall_ns = contended ? fmin(kernel_ns, release_ns) : kernel_ns;
	thread->lock_ns = spin_ns + kernel_ns - thread->syscall_ns;
	thread->code_ns -= spin_ns + kernel_ns;
}

static void split_time(const struct estimate *estimate, struct account *thread)
{
	enum timer_mode timer = estimate->profile->run.rows->timer_mode;
	double inside_ns;

	thread->on_cpu = share_on_cpu(thread);
	thread->fault_ns = cost_of_fault(estimate, thread->row);
	thread->program_spin =
		ratio((double)thread->row->places[PLACE_PROGRAM_SPIN], placed_samples(thread->row));

	inside_ns = fmax(0, (double)thread->total.inside_ns - (double)thread->total.lock_ns) *
		    thread->on_cpu;
	if (timer == TIMER_KERNEL && split_by_samples(thread, inside_ns))
		return;
	split_off_faults(thread, inside_ns);
	if (timer == TIMER_USER)
		split_off_kernel(estimate, thread);
}

static void add_to_process(struct process_account *process, const struct account *thread)
{
	process->faults += or_zero(thread->row->faults);
	process->inside_faults += thread->row->inside_faults;
	process->touched_pages += thread->row->touched_pages;
	process->syscall_ns += thread->syscall_ns;
	process->share_ns += (double)thread->total.share_ns;
}

static void count_calls(struct process_account *process, const struct call_row *calls)
{
	process->calls += (double)calls->count;
	if (call_frees(calls->kind))
		process->frees += (double)calls->count;
	if (calls->remote)
		process->remote_frees += (double)calls->count;
}

void open_accounts(struct estimate *estimate)
{
	const struct profile *profile = estimate->profile;

	for_each_row(row, &profile->processes)
		add_row(&estimate->processes)->row = row;
	for_each_row(row, &profile->threads)
		add_row(&estimate->threads)->row = row;
	for_each_row(slice, &profile->slices)
		slice_add(&estimate->threads.rows[slice->thread].total, slice);
	for_each_row(calls, &profile->calls)
		count_calls(process_of(estimate, &estimate->threads.rows[calls->thread]), calls);
	for_each_row(thread, &estimate->threads) {
		split_time(estimate, thread);
		add_to_process(process_of(estimate, thread), thread);
	}
}

void close_accounts(struct estimate *estimate)
{
	free(estimate->threads.rows);
	free(estimate->processes.rows);
}
