// SPDX-License-Identifier: GPL-2.0
/* The path that samples share, from a handler to the queue. It neither locks nor allocates. */
#include <linux/sched/clock.h>

#include "session.h"

/* MAX_INTERRUPTS, which is private to kernel/events/core.c. */
#define THROTTLED_INTERRUPTS (~0ULL)

/* @session is NULL for a sample that is nobody's. */
void memperf_count(struct memperf_session *session, enum memperf_count which)
{
	this_cpu_inc(memperf_counts.count[which]);
	if (session)
		this_cpu_inc(session->counts->count[which]);
}

/* Perf marks an event before the last sample that it allows until the next tick. */
void memperf_count_hardware_sample(struct memperf_session *session, const struct perf_event *event)
{
	memperf_count(session, MEMPERF_COUNT_SEEN);
	if (event->hw.interrupts == THROTTLED_INTERRUPTS)
		memperf_count(session, MEMPERF_COUNT_THROTTLED);
}

u64 memperf_handler_enter(void)
{
	return local_clock();
}

void memperf_handler_exit(u64 entered_ns)
{
	this_cpu_add(memperf_counts.count[MEMPERF_COUNT_HANDLER_NS], local_clock() - entered_ns);
}

/*
 * Fill in the addresses; return false unless user code touched user memory. The
 * drivers make @regs describe the sampled instruction, and leave garbage in every
 * field of @data that they do not flag.
 */
bool memperf_read_hardware_sample(const struct perf_sample_data *data, struct pt_regs *regs,
				  struct memperf_sample *sample)
{
	if (!user_mode(regs) || !(data->sample_flags & PERF_SAMPLE_ADDR))
		return false;
	/* IBS cannot leave out a KVM guest, whose addresses are not its monitor's. */
	if (current->flags & PF_VCPU)
		return false;
	if (!data->addr || data->addr >= TASK_SIZE_MAX || regs->ip >= TASK_SIZE_MAX)
		return false;
	sample->address = data->addr;
	sample->ip = regs->flags & PERF_EFLAGS_EXACT ? regs->ip : 0;
	return true;
}

void memperf_read_latency(const struct perf_sample_data *data, struct memperf_sample *sample)
{
	if (!(sample->classes & MEMPERF_IS(LOAD)) ||
	    !(data->sample_flags & PERF_SAMPLE_WEIGHT_TYPE) || !data->weight.var1_dw)
		return;
	sample->classes |= MEMPERF_IS(TIMED);
	sample->latency = min_t(u32, data->weight.var1_dw, U16_MAX);
}

/* @image is the current task's. Interrupts must be off. */
void memperf_submit(struct memperf_session *session, struct memperf_image *image,
		    struct memperf_map_memo *memo, struct memperf_sample *sample)
{
	sample->image = &image->info;
	if (session->beacon)
		memperf_target_find_object(session->beacon, &image->info, memo, sample);
	/* Timed last: a fault that found its page mapped must sort after the one that mapped it. */
	if (!memperf_queue_push(&session->queue, sample, local_clock())) {
		memperf_count(session, MEMPERF_COUNT_DROPPED);
		return;
	}
	memperf_count(session, MEMPERF_COUNT_ATTRIBUTED);
	if (sample->object)
		memperf_count(session, MEMPERF_COUNT_IN_OBJECTS);
}

/* Hardware samples are far apart, so a memo of the last would only be one more cache miss. */
void memperf_submit_hardware(struct memperf_session *session, struct memperf_image *image,
			     struct memperf_sample sample)
{
	struct memperf_map_memo memo = { 0 };

	sample.tid = task_pid_nr_ns(current, session->pid_ns);
	memperf_submit(session, image, &memo, &sample);
}
