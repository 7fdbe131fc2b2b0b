// SPDX-License-Identifier: GPL-2.0
/* What a task did between two samples. */
#include <math.h>

#include "top/activity.h"

struct activity activity_unknown(void)
{
	struct activity activity = { NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, .coverage = NAN };

	for (int event = 0; event < MAX_TOP_EVENTS; event++)
		activity.counts[event] = NAN;
	return activity;
}

/* A thread that calls exec takes over the main thread's id and start time, but not its totals. */
bool is_same_task(const struct task_sample *before, const struct task_sample *now)
{
	return now->start_ticks == before->start_ticks && now->stat.faults >= before->stat.faults &&
	       now->major_faults >= before->major_faults &&
	       now->stat.user_ticks >= before->stat.user_ticks &&
	       now->stat.system_ticks >= before->stat.system_ticks;
}

/* The most that the resident size is known to have grown, even if it has fallen again. */
static double new_bytes(const struct task_sample *before, const struct task_sample *now)
{
	const struct footprint *old = &before->footprint, *new = &now->footprint;

	/* After an exec, all of it is new. */
	if (now->stat.initial_sp != before->stat.initial_sp)
		return (double)new->peak_bytes;
	if (new->peak_bytes > old->peak_bytes)
		return (double)(new->peak_bytes - old->resident_bytes);
	return fmax(0, (double)(new->resident_bytes - old->resident_bytes));
}

struct activity activity_between(const struct task_sample *before, const struct task_sample *now)
{
	int64_t user_ticks = now->stat.user_ticks - before->stat.user_ticks;
	int64_t system_ticks = now->stat.system_ticks - before->stat.system_ticks;
	struct activity activity = activity_unknown();

	activity.elapsed_ns = (double)(now->time_ns - before->time_ns);
	activity.cpu_ns = (double)((user_ticks + system_ticks) * tick_ns());
	activity.system_ns = (double)(system_ticks * tick_ns());
	activity.faults = (double)(now->stat.faults - before->stat.faults);
	activity.major_faults = (double)(now->major_faults - before->major_faults);
	activity.child_faults = (double)(now->child_faults - before->child_faults);
	if (before->footprint.resident_bytes == NONE || now->footprint.resident_bytes == NONE)
		return activity;
	activity.growth_bytes =
		(double)(now->footprint.resident_bytes - before->footprint.resident_bytes);
	activity.refaults = fmax(0, activity.faults - new_bytes(before, now) / PAGE_BYTES);
	return activity;
}

void activity_of_thread(struct activity *thread, const struct activity *process)
{
	thread->refaults = thread->faults * process->refaults / fmax(1, process->faults);
	thread->child_faults = process->child_faults;
	thread->growth_bytes = process->growth_bytes;
}

double refault_share(const struct activity *activity, double fault_ns)
{
	double cost_ns = activity->refaults * fault_ns;

	/* Not fmin(), which would make a figure out of a NAN. */
	return (cost_ns > activity->system_ns ? activity->system_ns : cost_ns) / activity->cpu_ns;
}
