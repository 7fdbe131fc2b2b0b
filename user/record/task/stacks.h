/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RECORD_TASK_STACKS_H
#define RECORD_TASK_STACKS_H

#include "base/index.h"
#include "record/symbols/unwind.h"
#include "record/task/tasks.h"

struct stacks {
	struct tasks *tasks;
	struct index locations, frames, samples, allocations;
	int64_t nr_call_stacks;
	unsigned int nr_access_thinnings;
};

/* How much time inside the allocator each new stack stands for. */
int64_t stacks_period_ns(const struct stacks *stacks);
size_t stacks_unwind(struct process *process, const struct stack_copy *stack, uint64_t *pcs,
		     size_t max);
void stacks_add(struct stacks *stacks, const struct task *task, const uint64_t *pcs, size_t nr,
		enum sample_kind kind, double weight);
/* A frame with no caller; NONE if the table is full. */
int64_t stacks_code_frame(struct stacks *stacks, struct process *process, uint64_t pc);
/* The frame that allocates a context's blocks; NONE if that is not known. */
int64_t stacks_context_frame(struct stacks *stacks, struct process *process, unsigned int context);
/* Looks once, in each process that has run for a while, for an allocator that the agent misses. */
void stacks_find_allocators(struct stacks *stacks);
/* For when the agent turns up after all. */
void stacks_forget_allocator(struct stacks *stacks, struct process *process);
void stacks_collect(struct stacks *stacks, struct process *process);
void stacks_collect_contexts(struct stacks *stacks, struct process *process);
void stacks_release_process(struct process *process);
void stacks_free(struct stacks *stacks);

static inline bool in_agent(const struct process *process, uint64_t pc)
{
	return pc >= process->image.code_start && pc < process->image.code_end;
}

#endif
