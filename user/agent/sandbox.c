// SPDX-License-Identifier: GPL-2.0
/*
 * Notices a seccomp filter, which may kill the process for a system call that
 * the program itself never makes. In a sandbox the agent only maps memory.
 */
#include <stdarg.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/agent.h"

bool sandboxed;

/* A program without privilege must give up gaining any before it installs a filter. */
__exported int prctl(int option, ...)
{
	unsigned long args[4];
	va_list list;

	va_start(list, option);
	for (size_t i = 0; i < ARRAY_SIZE(args); i++)
		args[i] = va_arg(list, unsigned long);
	va_end(list);
	if (option == PR_SET_NO_NEW_PRIVS || option == PR_SET_SECCOMP)
		WRITE_ONCE(sandboxed, true);
	return (int)syscall(SYS_prctl, option, args[0], args[1], args[2], args[3]);
}
