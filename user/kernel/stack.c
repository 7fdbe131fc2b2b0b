// SPDX-License-Identifier: GPL-2.0
/* libdw, SQLite and the demangler recurse as deep as their input goes, and expect a usual stack. */
#include <stddef.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <ucontext.h>

#include "kernel/stack.h"

#define STACK_BYTES (8UL << 20)
/* Larger than any frame, which could otherwise step over it. */
#define GUARD_BYTES (1UL << 20)

/* makecontext() can pass only integers. */
static struct {
	int (*function)(void *arg);
	void *arg;
	int result;
} call;

static void enter(void)
{
	call.result = call.function(call.arg);
}

int call_on_full_stack(int (*function)(void *arg), void *arg)
{
	ucontext_t caller, callee;
	struct rlimit limit;
	char *stack;

	if (getrlimit(RLIMIT_STACK, &limit) || limit.rlim_cur >= STACK_BYTES)
		return function(arg);
	stack = mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
	if (stack == MAP_FAILED)
		return function(arg);
	mprotect(stack, GUARD_BYTES, PROT_NONE);
	call.function = function;
	call.arg = arg;
	getcontext(&callee);
	callee.uc_stack = (stack_t){ .ss_sp = stack + GUARD_BYTES, .ss_size = STACK_BYTES };
	callee.uc_link = &caller;
	makecontext(&callee, enter, 0);
	swapcontext(&caller, &callee);
	munmap(stack, GUARD_BYTES + STACK_BYTES);
	return call.result;
}
