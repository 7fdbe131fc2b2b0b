// SPDX-License-Identifier: GPL-2.0
/* The process that starts the command and waits for it. See supervisor.h. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/none.h"
#include "record/supervisor/parent.h"

/* Without "memperf" in it: a signal that reaches this process is taken to be the whole group's. */
#define PARENT_NAME "command-parent"

/* It keeps no other descriptor, and so none of the user's pipes. */
enum {
	TO_SUPERVISOR,
	TO_RECORDER,
	SIGNALS
};

static void tell(int link, enum news_kind kind, int value)
{
	send(link, &(struct news){ kind, value, getpid() }, sizeof(struct news), MSG_NOSIGNAL);
}

/* "pkill -f" goes by the arguments, and plain "pkill" by the name. */
static void rename_self(char **argv)
{
	char *first = program_invocation_name;
	size_t size;

	while (argv[1])
		argv++;
	size = strchr(*argv, '\0') - first;
	strncpy(first, PARENT_NAME, size);
	prctl(PR_SET_NAME, PARENT_NAME);
}

static void tell_signals(pid_t supervisor)
{
	struct signalfd_siginfo signal;

	while (read(SIGNALS, &signal, sizeof(signal)) > 0)
		if (signal.ssi_signo != SIGCHLD && (pid_t)signal.ssi_pid != supervisor)
			tell(TO_SUPERVISOR, NEWS_SIGNAL, (int)signal.ssi_signo);
}

static int wait_status_of(const siginfo_t *child)
{
	if (child->si_code == CLD_EXITED)
		return W_EXITCODE(child->si_status, 0);
	return child->si_status | (child->si_code == CLD_DUMPED ? WCOREFLAG : 0);
}

/* The supervisor stops whenever the command does, and then needs waking. */
static void tell_job_changes(pid_t command, pid_t supervisor, bool *is_stopped)
{
	siginfo_t child = { 0 };

	if (waitid(P_PID, command, &child, WSTOPPED | WCONTINUED | WNOHANG) || !child.si_pid)
		return;
	*is_stopped = child.si_code != CLD_CONTINUED;
	tell(TO_SUPERVISOR, *is_stopped ? NEWS_STOPPED : NEWS_CONTINUED, child.si_status);
	if (!*is_stopped)
		kill(supervisor, SIGCONT);
}

/* Returns once the command has ended, or the supervisor has. */
static void watch(pid_t command, pid_t supervisor)
{
	struct pollfd fds[] = { { TO_SUPERVISOR, POLLIN, 0 }, { SIGNALS, POLLIN, 0 } };
	siginfo_t child = { 0 };
	bool is_stopped = false;
	char question;

	while (!waitid(P_PID, command, &child, WEXITED | WNOHANG | WNOWAIT) && !child.si_pid) {
		tell_job_changes(command, supervisor, &is_stopped);
		poll(fds, 2, -1);
		if (fds[0].revents && read(TO_SUPERVISOR, &question, 1) <= 0)
			_exit(EXIT_SUCCESS);
		tell_signals(supervisor);
		if (fds[0].revents)
			tell(TO_SUPERVISOR, NEWS_ANSWER, 0);
	}
	tell(TO_RECORDER, NEWS_ENDED, wait_status_of(&child));
	tell(TO_SUPERVISOR, NEWS_ENDED, wait_status_of(&child));
	if (is_stopped)
		kill(supervisor, SIGCONT);
}

static _Noreturn void be_parent(const struct inheritance *inheritance, char **argv, int link,
				pid_t command)
{
	struct signalfd_siginfo missed;
	sigset_t all;
	char byte;

	rename_self(argv);
	dup2(inheritance->link, TO_SUPERVISOR);
	dup2(link, TO_RECORDER);
	closefrom(SIGNALS);
	sigfillset(&all);
	signalfd(-1, &all, SFD_NONBLOCK);
	/* These came before there was a command to get them. */
	while (read(SIGNALS, &missed, sizeof(missed)) > 0)
		continue;
	tell(TO_SUPERVISOR, NEWS_FORKED, command);
	tell(TO_RECORDER, NEWS_FORKED, command);
	watch(command, inheritance->supervisor);
	/* The recorder hangs up when it has had its last look, or dies. */
	while (read(TO_RECORDER, &byte, 1) > 0)
		continue;
	waitpid(command, NULL, 0);
	_exit(EXIT_SUCCESS);
}

static void fork_command(const struct inheritance *inheritance, char **argv, int link)
{
	pid_t command = fork();

	if (command > 0)
		be_parent(inheritance, argv, link, command);
	if (command < 0) {
		tell(link, NEWS_FORKED, -errno);
		_exit(EXIT_FAILURE);
	}
	close(link);
	close(inheritance->link);
	sigaction(SIGCHLD, &inheritance->sigchld, NULL);
	sigprocmask(SIG_SETMASK, &inheritance->mask, NULL);
}

pid_t parent_fork(const struct inheritance *inheritance, char **argv, int *link, pid_t *parent)
{
	struct news news = { .value = -ESRCH };
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return -errno;
	*parent = fork();
	if (!*parent) {
		close(ends[0]);
		fork_command(inheritance, argv, ends[1]);
		return 0;
	}
	if (*parent < 0)
		news.value = -errno;
	close(ends[1]);
	close(inheritance->link);
	*link = ends[0];
	recv(*link, &news, sizeof(news), 0);
	return news.value;
}

int parent_reap(int link, pid_t parent)
{
	struct news news = { .value = NONE };

	recv(link, &news, sizeof(news), 0);
	close(link);
	waitpid(parent, NULL, 0);
	return news.value;
}
