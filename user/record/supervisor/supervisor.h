/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A recording is four processes, each the child of the one before:
 *
 *   supervisor  the memperf-run that the user started: it passes on signals and the exit status
 *   recorder    does all the reading and parsing, and so may crash or hang
 *   parent      only waits, and tells the supervisor what becomes of the command
 *   command
 *
 * The recorder has to be an ancestor, because under Yama (task_is_descendant() in the kernel) no
 * other process may read the command's memory. It must not be the parent, or its death would lose
 * the exit status and fire the command's PR_SET_PDEATHSIG. No process is a subreaper, so the
 * command's orphans go where they would without memperf.
 */
#ifndef RECORD_SUPERVISOR_SUPERVISOR_H
#define RECORD_SUPERVISOR_SUPERVISOR_H

#include <limits.h>
#include <stdint.h>

#include "record/supervisor/parent.h"
#include "record/supervisor/relay.h"

/* How far the recorder has come, in memory that it shares with the supervisor. */
struct progress {
	bool has_started; /* the command, or the watch */
	bool is_done;
	int exit_status;	   /* memperf-run's, unless the command has started and failed */
	char saved_path[PATH_MAX]; /* empty until the profile is first saved */
};

struct supervisor {
	struct inheritance inheritance;
	struct progress *progress;
	bool has_command;    /* or it watches a process that is already running */
	pid_t command;	     /* 0 until it is forked */
	int wait_status;     /* the command's; NONE until it has ended, or if that is never known */
	bool is_interrupted; /* the user would not wait for the report */

	/* supervisor.c */
	int signals, link;
	pid_t worker, parent;
	struct relay relay;
	int64_t asked_ns; /* of the question that the parent has yet to answer; 0: none */
	int stop_signal;  /* that has stopped the command, and is yet to stop us */
	int64_t ended_ns; /* from when only the worker has been awaited; 0: not yet */
	int64_t worker_cpu_ns;
	int nr_idle_ticks, nr_late_ticks;
	char failure[80];
};

/* Returns 0 or a negative errno. */
int supervisor_open(struct supervisor *supervisor, bool has_command);
/*
 * Runs @work in a child, until both that and any command have ended. Returns NULL if @work
 * returned, and otherwise what became of it, as in "hung".
 */
const char *supervise(struct supervisor *supervisor, int (*work)(void *arg), void *arg);
/* Ends this process as one with that wait status did. */
_Noreturn void exit_like(int wait_status);

#endif
