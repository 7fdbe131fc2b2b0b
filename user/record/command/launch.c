// SPDX-License-Identifier: GPL-2.0
/* Starts the command as a shell would, but for two variables in its environment. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kernel/executable.h"
#include "kernel/limits.h"
#include "profile/profile.h"
#include "record/command/launch.h"

#define AGENT_FILE "libmemperf-agent.so"

char *agent_path(void)
{
	/* In the build tree, and installed. */
	static const char *const places[] = { "/" AGENT_FILE, "/../lib/memperf/" AGENT_FILE };
	char *self = realpath("/proc/self/exe", NULL);
	char *found = NULL;

	if (!self)
		return NULL;
	*strrchr(self, '/') = '\0';
	for (size_t i = 0; !found && i < ARRAY_SIZE(places); i++) {
		char *path = concat(self, places[i], NULL);

		found = realpath(path, NULL);
		free(path);
	}
	free(self);
	return found;
}

/*
 * The agent comes first, to stand in front of an allocator that the user
 * preloads. That of a run around this one is left out.
 */
static char *preloads_with(const char *agent)
{
	char *preloads = xstrdup(agent), *old = xstrdup(getenv("LD_PRELOAD") ?: "");

	for (char *path = strtok(old, ": "); path; path = strtok(NULL, ": "))
		if (strcmp(lbasename(path), AGENT_FILE) != 0)
			preloads = reconcat(preloads, preloads, ":", path, NULL);
	free(old);
	return preloads;
}

static _Noreturn void run_child(int channel, char **argv, const char *agent,
				const struct session *session)
{
	char go;
	int err;

	/* Its loader would complain of the agent. */
	if (!is_32_bit_command(argv[0]))
		setenv("LD_PRELOAD", preloads_with(agent), 1);
	setenv(SESSION_VARIABLE,
	       xasprintf(SESSION_FORMAT, session->socket, session->token, session->nr_filters,
			 session->fatal_calls, session->uid, session->pid, session->board_fd),
	       1);
	if (read(channel, &go, 1) == 1) {
		execvp(argv[0], argv);
		err = errno;
		send(channel, &err, sizeof(err), MSG_NOSIGNAL);
	}
	_exit(EXIT_FAILURE);
}

void prepare_recorder(void)
{
	/* A failed write is an error to report. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	/* libdw would fetch debug information from the network. */
	unsetenv("DEBUGINFOD_URLS");
	raise_descriptor_limit();
}

/* Everything here comes after the fork, so that the command inherits none of it. */
static int become_recorder(void)
{
	sigset_t signals;

	prepare_recorder();
	/* The terminal sends these to the command too; we stay to report on it. */
	signal(SIGINT, SIG_IGN);
	signal(SIGQUIT, SIG_IGN);
	/* If it were ignored, the kernel would discard the exit status. */
	signal(SIGCHLD, SIG_DFL);

	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGHUP);
	sigaddset(&signals, SIGUSR1);
	sigaddset(&signals, SIGUSR2);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	return signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
}

int launch_prepare(struct launch *launch, char **argv, const char *agent,
		   const struct session *session)
{
	int channel[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel))
		return -errno;
	launch->pid = fork();
	if (!launch->pid) {
		close(channel[0]);
		run_child(channel[1], argv, agent, session);
	}
	launch->channel = channel[0];
	launch->signals = launch->pid < 0 ? -1 : become_recorder();
	if (launch->signals < 0)
		return -errno;
	close(channel[1]);
	return 0;
}

int launch_exec(struct launch *launch)
{
	int err = 0;

	if (send(launch->channel, "", 1, MSG_NOSIGNAL) < 0 ||
	    read(launch->channel, &err, sizeof(err)) < 0)
		return -errno;
	return -err;
}

bool launch_has_ended(struct launch *launch)
{
	struct signalfd_siginfo signal;
	siginfo_t child = { 0 };

	/* What the command sent to its group or its parent is not sent back to it. */
	while (read(launch->signals, &signal, sizeof(signal)) > 0)
		if (signal.ssi_signo != SIGCHLD && (pid_t)signal.ssi_pid != launch->pid)
			kill(launch->pid, (int)signal.ssi_signo);
	return waitid(P_PID, launch->pid, &child, WEXITED | WNOHANG | WNOWAIT) || child.si_pid;
}

int launch_reap(struct launch *launch)
{
	int status = 0;

	close(launch->channel);
	close(launch->signals);
	waitpid(launch->pid, &status, 0);
	return status;
}
