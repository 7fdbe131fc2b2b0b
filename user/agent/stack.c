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

void stack_sample(struct slot *slot, uint32_t call, bool from_probe)
{
	if (from_probe)
		WRITE_ONCE(slot->wants_probe_stack, 0);
	else
		WRITE_ONCE(slot->wanted, 0);

	for (int i = 0; i < NR_SAMPLES; i++) {
		struct stack_sample *sample = &segment->samples[i];
		uintptr_t ip, sp, bp;

		if (!try_cmpxchg(&segment->sample_use[i], SAMPLE_FREE, SAMPLE_CLAIMED))
			continue;
		/* The outputs are fixed, so that none can land in %rbp. */
		__asm__ volatile("lea 0(%%rip), %0; mov %%rsp, %1; mov %%rbp, %2"
				 : "=a"(ip), "=c"(sp), "=d"(bp));
		sample->ip = ip;
		sample->sp = sp;
		sample->bp = bp;
		sample->tid = slot->tid;
		sample->call = call;
		sample->from_probe = from_probe;
		sample->size = copy_stack(sample->stack, sp);
		store_release(&segment->sample_use[i], SAMPLE_FULL);
		return;
	}
}
