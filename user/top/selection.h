/* SPDX-License-Identifier: GPL-2.0 */
/* Which tasks the user asks for, and how often, by an option or at a prompt. */
#ifndef TOP_SELECTION_H
#define TOP_SELECTION_H

#include "top/sample.h"

struct selection {
	struct id_list pids; /* empty: all */
	char *name;	     /* NULL: any */
	char *user;	     /* likewise */
	uid_t uid;
	bool threads;
	bool command_lines;
	int64_t delay_ns;
};

/*
 * Each returns NULL, or what is wrong with @text, to be freed, and then changes
 * nothing. An empty text lifts a filter.
 */
char *select_pids(struct selection *selection, const char *text);
char *select_name(struct selection *selection, const char *text);
char *select_user(struct selection *selection, const char *text);
char *select_delay(struct selection *selection, const char *text);

/* Lifts every filter, which frees all that the selection holds. */
void select_all(struct selection *selection);
bool selects_pid(const struct selection *selection, pid_t pid);

#endif
