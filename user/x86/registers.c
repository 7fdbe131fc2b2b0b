// SPDX-License-Identifier: GPL-2.0
/* Finds out what this CPU saves in the flags when it faults. */
#include <signal.h>
#include <ucontext.h>

#include "x86/registers.h"

#define UD2_BYTES 2

static volatile uint64_t saved_flags;

static void step_over(int signal, siginfo_t *info, void *context)
{
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;

	(void)signal, (void)info;
	saved_flags = registers[REG_EFL];
	registers[REG_RIP] += UD2_BYTES;
}

bool faults_are_flagged(void)
{
	struct sigaction action = { .sa_sigaction = step_over, .sa_flags = SA_SIGINFO }, old_action;
	sigset_t only, old_mask;

	sigemptyset(&only);
	sigaddset(&only, SIGILL);
	sigaction(SIGILL, &action, &old_action);
	sigprocmask(SIG_UNBLOCK, &only, &old_mask);
	__asm__ volatile("ud2" ::: "memory");
	sigprocmask(SIG_SETMASK, &old_mask, NULL);
	sigaction(SIGILL, &old_action, NULL);
	return entered_by_fault(saved_flags);
}
