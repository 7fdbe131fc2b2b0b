/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RECORD_TASK_PROCFS_H
#define RECORD_TASK_PROCFS_H

#include "record/task/tasks.h"

struct task_stat {
	char name[16];
	char state;
	pid_t parent_pid;
	int64_t faults;
	int64_t user_ticks;
	int64_t system_ticks;
	int64_t nr_threads;
	uint64_t initial_sp; /* 0 if hidden from us, or if the process is exiting */
};

bool procfs_parse_stat(const char *text, struct task_stat *stat);

/* Updates the task's state and counters. Returns false, with @stat unset, if it could not. */
bool procfs_scan_task(struct tasks *tasks, struct task *task, struct task_stat *stat);
void procfs_find_threads(struct tasks *tasks, struct process *process);
/* Our number for the thread that the process knows as @tid; 0 if it is gone. */
pid_t procfs_outer_tid(const struct process *process, pid_t tid);
void procfs_find_children(struct tasks *tasks, const struct task *task);
void procfs_read_memory(struct tasks *tasks, struct process *process);
const char *procfs_thp_mode(struct profile *profile);

#endif
