// SPDX-License-Identifier: GPL-2.0
/*
 * Prints its pid, and then the number and value of each signal that it gets. Exits with 7 at the
 * end of its input. With an argument, it first moves to a process group of its own.
 */
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "common.h"

int main(int argc, char **argv)
{
	struct pollfd fds[] = { { .events = POLLIN }, { STDIN_FILENO, POLLIN, 0 } };
	struct signalfd_siginfo signal;
	sigset_t all;
	char byte;

	(void)argv;
	check(argc == 1 || !setpgid(0, 0));
	sigfillset(&all);
	sigdelset(&all, SIGCHLD);
	sigdelset(&all, SIGCONT);
	sigprocmask(SIG_BLOCK, &all, NULL);
	fds[0].fd = signalfd(-1, &all, SFD_NONBLOCK);
	mark(5);
	dprintf(STDOUT_FILENO, "%d\n", getpid());
	do {
		poll(fds, 2, -1);
		while (read(fds[0].fd, &signal, sizeof(signal)) > 0)
			dprintf(STDOUT_FILENO, "%d %d\n", signal.ssi_signo, signal.ssi_int);
	} while (!fds[1].revents || read(STDIN_FILENO, &byte, 1) > 0);
	return 7;
}
