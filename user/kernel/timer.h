/* SPDX-License-Identifier: GPL-2.0 */
/* Samples of where threads run, through perf_event_open(). */
#ifndef KERNEL_TIMER_H
#define KERNEL_TIMER_H

#include <stdbool.h>
#include <sys/types.h>

#include "x86/decode.h"
#include "x86/stack_copy.h"

/* A sample costs up to 20 us in a virtual machine. Prime, so as not to beat with the tick. */
#define TIMER_PERIOD_NS 1003001

struct timer_sample {
	pid_t pid, tid;
	int cpu;
	bool in_kernel;
	bool in_syscall;
	bool in_interrupt;	 /* in the kernel, but for neither a system call nor a fault */
	struct stack_copy stack; /* in user mode, even if @in_kernel */
	uint64_t registers[NR_REGISTERS], flags; /* likewise */
};

struct timer;

/* Samples @pid and all that it starts, from its next exec. These return 0 or a negative errno. */
int timer_open(pid_t pid, struct timer **timer);
/* Likewise for one more thread, from now on. Opens *@timer if that is NULL. */
int timer_add_thread(pid_t tid, struct timer **timer);
/* Why it failed with @err, and what to do about it. */
const char *timer_explain(int err);

bool timer_sees_kernel(const struct timer *timer);
/* Returns how many samples the kernel has dropped since, for want of room. */
uint64_t timer_drain(struct timer *timer,
		     void (*take)(const struct timer_sample *sample, void *arg), void *arg);
void timer_close(struct timer *timer);

#endif
