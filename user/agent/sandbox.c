// SPDX-License-Identifier: GPL-2.0
/* Notices each seccomp filter that is installed through libc, before it takes effect. */
#include <errno.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <time.h>

#include "agent/new_code.h"
#include "agent/next.h"

/* A forked child may have inherited a count that no thread of its own will lower. */
#define MAX_WAIT_MS 1000

bool sandboxed;

/* Threads between their check and the end of their call, and those installing a filter. */
static int nr_calling, nr_installing;

static long raw_syscall(const struct system_call *call)
{
	register long r10 __asm__("r10") = call->args[3];
	register long r8 __asm__("r8") = call->args[4];
	register long r9 __asm__("r9") = call->args[5];
	long result;

	__asm__ volatile("syscall"
			 : "=a"(result)
			 : "0"(call->nr), "D"(call->args[0]), "S"(call->args[1]),
			   "d"(call->args[2]), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return result;
}

long call_if_allowed(long nr, long a, long b, long c, long d, long e, long f)
{
	const struct system_call call = { nr, { a, b, c, d, e, f } };
	long result = -EBUSY;

	__atomic_add_fetch(&nr_calling, 1, __ATOMIC_SEQ_CST);
	if (!__atomic_load_n(&nr_installing, __ATOMIC_SEQ_CST))
		result = filters_allow(&call) ? raw_syscall(&call) : -EPERM;
	__atomic_sub_fetch(&nr_calling, 1, __ATOMIC_SEQ_CST);
	return result;
}

/* A filter for every thread must not catch one that has checked its call and not yet made it. */
static void wait_for_callers(void)
{
	static const struct timespec pause = { .tv_nsec = NSEC_PER_MSEC };
	const struct system_call sleep = { SYS_nanosleep, { (long)&pause } };

	for (int ms = 0; ms < MAX_WAIT_MS && __atomic_load_n(&nr_calling, __ATOMIC_SEQ_CST); ms++)
		if (filters_allow(&sleep))
			raw_syscall(&sleep);
}

/* Both calls take a filter as their third argument. */
static __attribute__((noinline)) long install(long nr, long a, long b, long filter)
{
	bool strict =
		nr == SYS_prctl ? b == SECCOMP_MODE_STRICT : (int)a == SECCOMP_SET_MODE_STRICT;
	long result;

	__atomic_add_fetch(&nr_installing, 1, __ATOMIC_SEQ_CST);
	if (nr == SYS_seccomp && b & SECCOMP_FILTER_FLAG_TSYNC)
		wait_for_callers();
	result = next_libc.syscall(nr, a, b, filter, 0, 0, 0);
	if (result >= 0 && strict)
		filters_add_unknown();
	else if (result >= 0)
		filters_add((const struct sock_fprog *)filter);
	__atomic_sub_fetch(&nr_installing, 1, __ATOMIC_SEQ_CST);
	return result;
}

static bool installs_filter(long nr, int operation)
{
	if (nr == SYS_prctl)
		return operation == PR_SET_SECCOMP;
	return nr == SYS_seccomp &&
	       (operation == SECCOMP_SET_MODE_STRICT || operation == SECCOMP_SET_MODE_FILTER);
}

__exported long wrap_syscall(long nr, long a, long b, long c, long d, long e,
			     long f) __asm__("syscall");
long wrap_syscall(long nr, long a, long b, long c, long d, long e, long f)
{
	if (unlikely(!next_libc.syscall))
		next_resolve();
	if (unlikely(installs_filter((int)nr, (int)a)))
		return install((int)nr, a, b, c);
	return next_libc.syscall(nr, a, b, c, d, e, f);
}

__exported int wrap_prctl(int option, long b, long c, long d, long e) __asm__("prctl");
int wrap_prctl(int option, long b, long c, long d, long e)
{
	next_resolve();
	if (installs_filter(SYS_prctl, option))
		return (int)install(SYS_prctl, option, b, c);
	return next_libc.prctl(option, b, c, d, e);
}

/* From here on the program's code may run. */
void sandbox_watch(void)
{
	redirect_libc("syscall", next_libc.syscall, wrap_syscall);
	redirect_libc("prctl", next_libc.prctl, wrap_prctl);
	new_code_init();
}
