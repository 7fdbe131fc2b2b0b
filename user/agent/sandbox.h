/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A seccomp filter may kill the process for a system call that the program
 * itself never makes. So once the program runs, the agent makes every system
 * call through checked_syscall(), never through libc.
 */
#ifndef AGENT_SANDBOX_H
#define AGENT_SANDBOX_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>

#define NR_SYSCALL_ARGS 6

struct system_call {
	long nr;
	long args[NR_SYSCALL_ARGS];
};

/*
 * checked_syscall(SYS_name, arguments...) returns the result or -errno. It returns
 * -EPERM, and makes no call, unless every filter is known to allow this one,
 * and -EBUSY while one is being installed. List each call in agent_syscalls[].
 * It leaves errno alone, is no cancellation point, and needs nothing of libc.
 */
#define checked_syscall(...) CHECKED_SYSCALL(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define CHECKED_SYSCALL(nr, a, b, c, d, e, f, ...) \
	call_if_allowed(nr, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

struct sock_fprog;

#pragma GCC visibility push(hidden)

/* There is a filter, or may be one at any moment: checked_syscall() may refuse. */
extern bool sandboxed;

void sandbox_watch(void);
long call_if_allowed(long nr, long a, long b, long c, long d, long e, long f);

/* filters.c */
void filters_inherit(uint64_t fatal);
void filters_add(const struct sock_fprog *filter);
void filters_add_unknown(void);
bool filters_allow(const struct system_call *call);

#pragma GCC visibility pop

#endif
