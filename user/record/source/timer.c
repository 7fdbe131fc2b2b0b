// SPDX-License-Identifier: GPL-2.0
/* Says of a timer sample whose code was running, and whether it was working or waiting. */
#include <sys/syscall.h>

#include "record/heap/accesses.h"
#include "record/heap/heap.h"
#include "record/source/timer.h"

/* Only the proportions matter, so with many busy CPUs the rest are merely counted. */
#define MEAN_PLACED_PER_DRAIN 8
/* Allocators are shallower than this. */
#define MAX_ALLOCATOR_DEPTH 16

enum owner {
	OWNER_PROGRAM,
	OWNER_ALLOCATOR,
	OWNER_AGENT,
	OWNER_FOUND /* an allocator that the agent is not in front of */
};

/* A system call's wrapper loads its number within this many bytes, and has a frame within these. */
#define WRAPPER_CODE_BYTES 32
#define WRAPPER_STACK_BYTES 128

struct collection {
	struct stacks *stacks;
	double chance; /* of placing a sample */
	size_t nr;
};

static bool calls_allocator(const struct process *process, uint64_t pc)
{
	return pc >= process->image.calls_start && pc < process->image.calls_end;
}

/* Spares most samples the unwinding. */
static bool may_be_in_call(const struct process *process, const struct stack_copy *stack,
			   size_t depth)
{
	for (size_t offset = 0; offset + sizeof(uint64_t) <= stack->size && offset < depth;
	     offset += sizeof(uint64_t)) {
		uint64_t word;

		memcpy(&word, stack->bytes + offset, sizeof(word));
		if (calls_allocator(process, word) || allocator_code_holds(&process->found, word))
			return true;
	}
	return false;
}

static enum owner find_owner(struct process *process, const struct stack_copy *stack,
			     bool in_syscall)
{
	uint64_t pcs[MAX_ALLOCATOR_DEPTH];
	size_t nr;

	if (in_agent(process, stack->ip))
		return OWNER_AGENT;
	if (allocator_code_holds(&process->found, stack->ip))
		return OWNER_FOUND;
	if (!may_be_in_call(process, stack, SIZE_MAX))
		return OWNER_PROGRAM;
	nr = stacks_unwind(process, stack, pcs, ARRAY_SIZE(pcs));
	for (size_t i = 0; i < nr; i++) {
		if (in_agent(process, pcs[i]))
			return calls_allocator(process, pcs[i]) ? OWNER_ALLOCATOR : OWNER_AGENT;
		if (allocator_code_holds(&process->found, pcs[i]))
			return OWNER_FOUND;
	}
	/* musl has no unwind tables. */
	if (!process->segment && in_syscall && nr <= 2 &&
	    may_be_in_call(process, stack, WRAPPER_STACK_BYTES))
		return OWNER_FOUND;
	return OWNER_PROGRAM;
}

static struct code_window read_code(const struct timer_sample *sample)
{
	struct code_window code = { .size = CODE_WINDOW_BYTES, .ip = sample->stack.ip };

	if (read_process(sample->pid, code.bytes, code.ip - code.size, code.size))
		return code;
	/* The page before may not be mapped. */
	code.size = code.ip % PAGE_BYTES;
	if (code.size >= CODE_WINDOW_BYTES ||
	    !read_process(sample->pid, code.bytes, code.ip - code.size, code.size))
		code.size = 0;
	return code;
}

static bool follows_pause(const struct code_window *code)
{
	return code->size >= 2 && !memcmp(code->bytes + code->size - 2, "\xf3\x90", 2);
}

/* Samples lack the number. Looks back for "mov $number, %eax" from the syscall instruction. */
static long syscall_number(const struct code_window *code)
{
	if (code->size < WRAPPER_CODE_BYTES ||
	    memcmp(code->bytes + code->size - 2, "\x0f\x05", 2) != 0)
		return -1;
	for (size_t back = 7; back <= WRAPPER_CODE_BYTES; back++) {
		const uint8_t *bytes = code->bytes + code->size - back;

		if (bytes[0] == 0xb8 && !bytes[3] && !bytes[4])
			return bytes[1] | bytes[2] << 8;
	}
	return -1;
}

static bool manages_memory(long number)
{
	return number == SYS_mmap || number == SYS_munmap || number == SYS_mremap ||
	       number == SYS_brk || number == SYS_madvise || number == SYS_mprotect;
}

static enum place place_in_allocator(const struct timer_sample *sample,
				     const struct code_window *code)
{
	if (sample->in_kernel && !sample->in_syscall)
		return PLACE_ALLOCATOR_FAULT;
	if (sample->in_syscall)
		/* Its other system calls are futex(), sched_yield() and nanosleep(). */
		return manages_memory(syscall_number(code)) ? PLACE_ALLOCATOR_MEMORY_SYSCALL :
							      PLACE_ALLOCATOR_LOCK_SYSCALL;
	return follows_pause(code) ? PLACE_ALLOCATOR_SPIN : PLACE_ALLOCATOR;
}

static enum place place_in_program(const struct timer_sample *sample,
				   const struct code_window *code)
{
	if (sample->in_kernel && !sample->in_syscall)
		return PLACE_PROGRAM_FAULT;
	if (follows_pause(code) || syscall_number(code) == SYS_sched_yield)
		return PLACE_PROGRAM_SPIN;
	if (!sample->in_syscall)
		return PLACE_PROGRAM;
	return manages_memory(syscall_number(code)) ? PLACE_PROGRAM_MEMORY_SYSCALL :
						      PLACE_PROGRAM_SYSCALL;
}

static enum place place_in_found(const struct timer_sample *sample, const struct code_window *code)
{
	static const enum place places[NR_PLACES] = {
		[PLACE_ALLOCATOR] = PLACE_FOUND,
		[PLACE_ALLOCATOR_SPIN] = PLACE_FOUND_LOCK,
		[PLACE_ALLOCATOR_LOCK_SYSCALL] = PLACE_FOUND_LOCK,
		[PLACE_ALLOCATOR_MEMORY_SYSCALL] = PLACE_FOUND_MEMORY_SYSCALL,
		[PLACE_ALLOCATOR_FAULT] = PLACE_PROGRAM_FAULT,
	};

	return places[place_in_allocator(sample, code)];
}

/* The kind of stack that a sample is kept as; NONE if it is only counted. */
static int stack_kind(enum place place)
{
	switch (place) {
	case PLACE_FOUND:
		return SAMPLE_CALL;
	case PLACE_ALLOCATOR_SPIN:
	case PLACE_ALLOCATOR_LOCK_SYSCALL:
	case PLACE_FOUND_LOCK:
		return SAMPLE_LOCK;
	case PLACE_ALLOCATOR_MEMORY_SYSCALL:
	case PLACE_FOUND_MEMORY_SYSCALL:
		return SAMPLE_SYSCALL;
	default:
		return NONE;
	}
}

static enum place find_place(struct process *process, const struct timer_sample *sample,
			     const struct code_window *code)
{
	switch (find_owner(process, &sample->stack, sample->in_syscall)) {
	case OWNER_ALLOCATOR:
		return place_in_allocator(sample, code);
	case OWNER_FOUND:
		return place_in_found(sample, code);
	case OWNER_AGENT:
		return sample->in_kernel ? PLACE_AGENT_KERNEL : PLACE_AGENT;
	default:
		return place_in_program(sample, code);
	}
}

static void take(const struct timer_sample *sample, void *arg)
{
	struct collection *collection = arg;
	struct stacks *stacks = collection->stacks;
	struct process *process = process_find(stacks->tasks, sample->pid);
	const struct task *task = process ? task_find(process, sample->tid) : NULL;
	uint64_t pcs[MAX_FRAMES];
	struct code_window code;
	enum place place;

	if (!task)
		return;
	task_row(stacks->tasks, task)->timer_samples++;
	collection->nr++;
	if (drand48() >= collection->chance)
		return;
	code = read_code(sample);
	place = find_place(process, sample, &code);
	if (place == PLACE_PROGRAM || place == PLACE_ALLOCATOR)
		accesses_add(stacks, task, sample, &code, place == PLACE_ALLOCATOR,
			     TIMER_PERIOD_NS / collection->chance);
	task_row(stacks->tasks, task)->places[place]++;
	if (stack_kind(place) != NONE)
		stacks_add(stacks, task, pcs,
			   stacks_unwind(process, &sample->stack, pcs, MAX_FRAMES),
			   stack_kind(place), TIMER_PERIOD_NS / collection->chance);
}

void places_collect(struct stacks *stacks, struct timer *timer)
{
	static double mean_nr; /* samples in a drain, lately */
	struct collection collection = {
		.stacks = stacks,
		.chance = mean_nr > MEAN_PLACED_PER_DRAIN ? MEAN_PLACED_PER_DRAIN / mean_nr : 1,
	};

	timer_drain(timer, take, &collection);
	mean_nr += ((double)collection.nr - mean_nr) / 16;
}
