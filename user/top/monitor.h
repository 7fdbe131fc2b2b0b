/* SPDX-License-Identifier: GPL-2.0 */
/* Follows the machine's tasks from one refresh to the next. */
#ifndef TOP_MONITOR_H
#define TOP_MONITOR_H

#include "top/activity.h"
#include "top/selection.h"

struct top_task {
	pid_t pid, tid;
	const struct top_task *process; /* itself, for a whole process */
	struct task_sample sample;
	struct activity activity;
	struct hint_evidence evidence;
	char *raw_name;
	char *name; /* printable, as is @user */
	const char *user;
	char state[2];
	int64_t scan; /* the last to see it */

	/* counting.c */
	struct counter counters[MAX_TOP_EVENTS];
	struct counter_reading readings[MAX_TOP_EVENTS];
	int64_t opened_ns;
	size_t nr_fds;
	bool refused;
};

struct task_list {
	TABLE_OF(struct top_task *) tasks;
};

struct top_event {
	char *name; /* NULL for a hardware one */
	struct counter_event event;
	bool works;
};

struct known_user {
	uid_t uid;
	char *name;
};

struct monitor {
	struct selection selection;
	struct task_list all; /* in order of pid, then tid */
	double fault_ns;
	int64_t nr_scans;
	int64_t refresh_ns, refresh_ticks; /* when the last began; the second since boot */
	TABLE_OF(struct known_user) users;
	TABLE_OF(char *) notes; /* why something is not measured, each once */

	/* counting.c */
	struct top_event events[MAX_TOP_EVENTS];
	int nr_extra_events;
	const char *hardware_missing; /* why, if any of it is */
	size_t fds_per_thread, nr_fds;
};

/* Takes the first samples. Returns NULL, or why it cannot, to be freed. */
char *monitor_start(struct monitor *monitor);
/* Ends an interval. */
void monitor_refresh(struct monitor *monitor);
/* Follows a change of the selection, and leaves the figures of known tasks as they are. */
void monitor_reselect(struct monitor *monitor);
void monitor_free(struct monitor *monitor);

bool monitor_selects(const struct monitor *monitor, const struct top_task *task);
void monitor_note(struct monitor *monitor, const char *text);

/* These return NULL, or an error to be freed. The first takes libpfm4's names, with commas. */
char *counting_add_events(struct monitor *monitor, const char *names);
char *counting_start(struct monitor *monitor);
/* Gives counters to the selected tasks, and to the busiest first if descriptors are short. */
void counting_assign(struct monitor *monitor);
/* Adds the counts to the task's activity. */
void counting_read(struct monitor *monitor, struct top_task *task);
void counting_release(struct monitor *monitor, struct top_task *task);

#endif
