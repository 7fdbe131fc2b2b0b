// SPDX-License-Identifier: GPL-2.0
/* Copies the top of the stack out. The recorder unwinds it. */
#include <string.h>
#include <sys/uio.h>

#include "agent/agent.h"

/* Nothing says where a coroutine's stack ends, so the kernel copies what it can. */
static size_t copy_stack(void *to, uintptr_t sp)
{
	struct iovec local = { to, SAMPLE_STACK_BYTES };
	struct iovec remote = { (void *)sp, SAMPLE_STACK_BYTES };
	size_t rest_of_page = PAGE_BYTES - sp % PAGE_BYTES;
	long size = checked_syscall(SYS_process_vm_readv, segment->pid, &local, 1, &remote, 1);

	if (size > 0)
		return size;
	memcpy(to, (void *)sp, rest_of_page);
	return rest_of_page;
}

/*
 * Like setjmp(): it returns false here, and true in the emulator, which goes on from this point
 * with the registers that a call preserves.
 */
static __always_inline bool save_registers(struct stack_sample *sample)
{
	bool is_emulated;

	__asm__ volatile("lea 1f(%%rip), %%rax; mov %%rax, %c[ip](%1)\n"
			 "mov %%rsp, %c[sp](%1); mov %%rbp, %c[bp](%1); mov %%rbx, %c[bx](%1)\n"
			 "mov %%r12, %c[r](%1); mov %%r13, 8+%c[r](%1)\n"
			 "mov %%r14, 16+%c[r](%1); mov %%r15, 24+%c[r](%1)\n"
			 "xor %%eax, %%eax; jmp 2f; 1: mov $1, %%eax; 2:"
			 : "=&a"(is_emulated), "+D"(sample)
			 : [ip] "i"(offsetof(struct stack_sample, ip)),
			   [sp] "i"(offsetof(struct stack_sample, sp)),
			   [bp] "i"(offsetof(struct stack_sample, bp)),
			   [bx] "i"(offsetof(struct stack_sample, bx)),
			   [r] "i"(offsetof(struct stack_sample, r12_to_r15))
			 : "rcx", "rdx", "rsi", "r8", "r9", "r10", "r11", "memory");
	return is_emulated;
}

/* The caller has claimed *@use. */
static __attribute__((noinline)) void fill(struct stack_sample *sample, uint8_t *use, uint32_t call,
					   bool from_probe)
{
	if (save_registers(sample))
		return;
	sample->tid = own_slot->tid;
	sample->call = call;
	sample->from_probe = from_probe;
	sample->size = copy_stack(sample->stack, sample->sp);
	store_release(use, SAMPLE_FULL);
}

void stack_sample(struct slot *slot, uint32_t call, bool from_probe)
{
	if (from_probe)
		WRITE_ONCE(slot->wants_probe_stack, 0);
	else
		WRITE_ONCE(slot->wanted, 0);

	for (int i = 0; i < NR_SAMPLES; i++)
		if (try_cmpxchg(&segment->sample_use[i], SAMPLE_FREE, SAMPLE_CLAIMED))
			return fill(&segment->samples[i], &segment->sample_use[i], call,
				    from_probe);
}

void stack_start_trace(void)
{
	WRITE_ONCE(segment->trace_wanted_of, 0);
	if (try_cmpxchg(&segment->trace_start_use, SAMPLE_FREE, SAMPLE_CLAIMED))
		fill(&segment->trace_start, &segment->trace_start_use, 0, false);
}
