// SPDX-License-Identifier: GPL-2.0
/* Splits each thread's time inside the allocator, as finely as the sources allow. */
#include <stdlib.h>

#include "memperf/object_map.h"
#include "model/estimate.h"

/* Polls serve a thread with fewer timer samples, or many that were each too brief for one. */
#define MIN_TIMER_SAMPLES 3
#define MAX_SAMPLE_STRETCH 4
/* The calibrated cost of a fault counts as this many timer samples of it. */
#define CALIBRATION_WEIGHT 4
/* A thread that slept in this share of its time inside calls was contending for a lock. */
#define SLEPT_ON_LOCK_SHARE 0.02
/* A real heap's pages cost up to this many times the calibration's to release. */
#define RELEASE_SPREAD 2

static double placed_samples(const struct thread_row *row)
{
	double nr = 0;

	for (int place = 0; place < NR_PLACES; place++)
		nr += (double)row->places[place];
	return nr;
}

/* The kernel's count where it covers the same time: samples can be lost, or in stolen time. */
static double sampled_ns(const struct estimate *estimate, const struct thread_row *row)
{
	const struct run_row *run = estimate->profile->run.rows;
	double ticked_ns = (double)row->timer_samples * (double)run->timer_period_ns;

	if (row->cpu_ns == NONE)
		return ticked_ns;
	return run->timer_mode == TIMER_KERNEL ? (double)row->cpu_ns :
						 fmin(ticked_ns, (double)row->cpu_ns);
}

double place_ns(const struct estimate *estimate, const struct thread_row *row, enum place place)
{
	return ratio((double)row->places[place], placed_samples(row)) * sampled_ns(estimate, row);
}

static double share_on_cpu(const struct account *thread)
{
	const struct thread_row *row = thread->row;

	if (row->cpu_ns <= 0)
		return 1;
	return (double)row->cpu_ns / fmax((double)row->cpu_ns + or_zero(row->runqueue_ns),
					  (double)thread->total.active_ns);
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

/* Polls also count the agent's way into a call and out of it, and the calls nested in it. */
static void split_by_polls(const struct estimate *estimate, struct account *thread)
{
	double faults = fmin(thread->row->inside_faults, or_zero(thread->row->faults));
	/* Sleep is sampled more coarsely, which matters when most of the time inside is sleep. */
	double awake_ns =
		fmax(0, (double)thread->total.inside_ns -
				(double)thread->total.lock_ns * BY_SCENARIO(estimate, 1.2, 1, 1));
	/* Beside the timer, that has measured from a tenth to most of the agent's own time. */
	double entry_ns = fmin(awake_ns / 2, (double)thread->total.agent_ns *
						     BY_SCENARIO(estimate, 0.7, 0.35, 0.1));
	double inside_ns = (awake_ns - entry_ns) * thread->on_cpu;

	thread->agent_ns = (double)thread->total.agent_ns + entry_ns;
	thread->agent_code_ns = thread->agent_ns * thread->on_cpu;
	thread->code_ns = fmax(0, inside_ns - faults * thread->fault_ns);
}

static void split_by_samples(const struct estimate *estimate, struct account *thread)
{
	const struct thread_row *row = thread->row;

	thread->code_ns = place_ns(estimate, row, PLACE_ALLOCATOR);
	thread->lock_ns = place_ns(estimate, row, PLACE_ALLOCATOR_SPIN) +
			  place_ns(estimate, row, PLACE_ALLOCATOR_LOCK_SYSCALL);
	thread->syscall_ns = place_ns(estimate, row, PLACE_ALLOCATOR_MEMORY_SYSCALL);
	/* A slow allocator's last misses and nested calls land in the agent. Polls see less of
	 * that. */
	thread->agent_code_ns = fmin(thread->agent_code_ns, place_ns(estimate, row, PLACE_AGENT));
	thread->agent_ns = wall_time(thread, place_ns(estimate, row, PLACE_AGENT) +
						     place_ns(estimate, row, PLACE_AGENT_KERNEL));
}

/* A timer that is blind in the kernel: what it missed of the time that polls found was there. */
static void split_by_user_samples(const struct estimate *estimate, struct account *thread)
{
	const struct thread_row *row = thread->row;
	double faults = or_zero(row->faults);
	double polled_ns = thread->code_ns + thread->agent_code_ns;
	double release_ns = faults * estimate->costs->release_ns * RELEASE_SPREAD;
	double polled_agent_ns = thread->agent_ns;
	bool contended = (double)thread->total.lock_ns >
			 SLEPT_ON_LOCK_SHARE * (double)thread->total.inside_ns;
	double kernel_ns;

	split_by_samples(estimate, thread);
	thread->agent_ns = fmax(thread->agent_ns, polled_agent_ns);
	polled_ns -= thread->agent_ns * thread->on_cpu;
	kernel_ns = clamp(polled_ns - thread->code_ns - thread->lock_ns, 0,
			  or_zero(row->system_ns) - faults * thread->fault_ns / 2);
	thread->syscall_ns = contended ? fmin(kernel_ns, release_ns) : kernel_ns;
	thread->lock_ns += kernel_ns - thread->syscall_ns;
}

static void split_time(const struct estimate *estimate, struct account *thread)
{
	double nr_samples = placed_samples(thread->row);

	thread->on_cpu = share_on_cpu(thread);
	thread->fault_ns = cost_of_fault(estimate, thread->row);
	thread->program_spin = ratio((double)thread->row->places[PLACE_PROGRAM_SPIN], nr_samples);

	split_by_polls(estimate, thread);
	if (nr_samples < MIN_TIMER_SAMPLES ||
	    sampled_ns(estimate, thread->row) >
		    MAX_SAMPLE_STRETCH * (double)thread->row->timer_samples *
			    (double)estimate->profile->run.rows->timer_period_ns)
		return;
	if (estimate->profile->run.rows->timer_mode == TIMER_KERNEL)
		split_by_samples(estimate, thread);
	else
		split_by_user_samples(estimate, thread);
}

static void add_to_process(struct process_account *process, const struct account *thread)
{
	process->faults += or_zero(thread->row->faults);
	process->inside_faults += thread->row->inside_faults;
	process->touched_pages += thread->row->touched_pages;
	process->probe_variance += thread->row->probe_variance;
	process->syscall_ns += thread->syscall_ns;
	process->share_ns += (double)thread->total.share_ns;
}

static void count_calls(const struct estimate *estimate, const struct call_row *calls)
{
	const struct run_row *run = estimate->profile->run.rows;
	struct account *thread = &estimate->threads.rows[calls->thread];
	struct process_account *process = process_of(estimate, thread);
	double count = (double)calls->count;
	bool fast = calls->size_class <= size_class_of(MEMPERF_SMALL_MAX) &&
		    calls->kind != CALL_ALIGNED;

	thread->agent_calls +=
		steps_of(calls) * count * (fast ? run->agent_fast_calls : run->agent_slow_calls);
	process->zeroed_bytes += (double)calls->zeroed_bytes;
	if (call_frees(calls->kind))
		process->frees += count;
	else
		process->allocations[calls->size_class] += count;
	if (calls->kind == CALL_ALIGNED)
		process->aligned_calls[calls->size_class] += count;
	if (calls->remote) {
		process->remote_frees += count;
		thread->remote_classes |= 1U << calls->size_class;
	}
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
		count_calls(estimate, calls);
	for_each_row(thread, &estimate->threads) {
		split_time(estimate, thread);
		add_to_process(process_of(estimate, thread), thread);
	}
}

void close_accounts(struct estimate *estimate)
{
	free(estimate->threads.rows);
	free(estimate->processes.rows);
	free(estimate->stalls.rows);
	free(estimate->lines.rows);
}
