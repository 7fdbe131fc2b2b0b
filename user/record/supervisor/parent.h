/* SPDX-License-Identifier: GPL-2.0 */
/* The process that starts the command and waits for it. See supervisor.h. */
#ifndef RECORD_SUPERVISOR_PARENT_H
#define RECORD_SUPERVISOR_PARENT_H

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

enum news_kind {
	NEWS_FORKED,  /* @value is the command's pid, or a negative errno */
	NEWS_SIGNAL,  /* the process group has been sent @value */
	NEWS_ANSWER,  /* to a byte from the supervisor: all earlier signals have been told */
	NEWS_STOPPED, /* by the signal @value */
	NEWS_CONTINUED,
	NEWS_ENDED, /* with the wait status @value */
};

/* What the parent sends. The recorder gets only the first kind and the last. */
struct news {
	enum news_kind kind;
	int value;
	pid_t parent;
};

/* What the supervisor leaves for the parent and the command. */
struct inheritance {
	pid_t supervisor;
	int link; /* a socket to it */
	/* As memperf-run found them. */
	sigset_t mask;
	struct sigaction sigchld;
};

/*
 * Like fork(), but the new process is a grandchild, with the signals that memperf-run was started
 * with. Returns 0 in it, and otherwise its pid or a negative errno. *@link becomes readable when it
 * has ended. It then stays a zombie, for a last look, until parent_reap(). @argv is the end of this
 * program's own arguments.
 */
pid_t parent_fork(const struct inheritance *inheritance, char **argv, int *link, pid_t *parent);
/* Waits for the command. Returns its wait status, or NONE if the parent was killed. */
int parent_reap(int link, pid_t parent);

#endif
