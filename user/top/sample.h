/* SPDX-License-Identifier: GPL-2.0 */
/* What procfs says of any process or thread, at one moment. */
#ifndef TOP_SAMPLE_H
#define TOP_SAMPLE_H

#include "kernel/procfs.h"
#include "profile/profile.h"

/* In place of a thread's id: all of the process, ended threads included. */
#define WHOLE_PROCESS 0

/* The process's, for a thread too. NONE where there is none, as in a kernel thread. */
struct footprint {
	int64_t resident_bytes;
	int64_t peak_bytes;
	int64_t writable_bytes; /* private, and resident or not */
};

struct task_sample {
	int64_t time_ns;
	struct task_stat stat;
	int64_t start_ticks; /* since boot */
	int64_t major_faults;
	int64_t child_faults; /* of the children that it has waited for */
	int64_t rough_resident_pages;
	int64_t processor;
	uid_t uid;
	struct footprint footprint; /* left to sample_footprint(), which costs more */
};

struct id_list {
	TABLE_OF(pid_t) ids;
};

/* Each replaces the list, in rising order. The list is empty if there is no such directory. */
void list_processes(struct id_list *list);
void list_threads(struct id_list *list, pid_t pid);

bool sample_parse(const char *stat, struct task_sample *sample);
/* False if it is gone, or hidden from us. */
bool sample_task(pid_t pid, pid_t tid, struct task_sample *sample);
struct footprint sample_footprint(pid_t pid);
/* Its first kilobytes, with spaces between the arguments. To be freed; NULL if it has none. */
char *sample_command_line(pid_t pid);

/* Whether /proc gives the ids that our system calls take. */
bool proc_is_ours(void);
int64_t tick_ns(void);

#endif
