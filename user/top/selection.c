// SPDX-License-Identifier: GPL-2.0
/* Which tasks the user asks for, and how often, by an option or at a prompt. */
#include <pwd.h>
#include <string.h>

#include "top/selection.h"

/* One tick of CPU time. */
#define MIN_DELAY_SECONDS 0.01
#define MAX_DELAY_SECONDS 86400

char *select_pids(struct selection *selection, const char *text)
{
	struct id_list pids = { 0 };

	for (const char *next = text; *(next += strspn(next, ", \n"));) {
		char *end;
		long pid = strtol(next, &end, 10);

		if (pid <= 0 || pid > INT32_MAX || !strchr(", \n", *end)) {
			free(pids.ids.rows);
			return xasprintf("'%.*s' is not a process id", (int)strcspn(next, ", \n"),
					 next);
		}
		*add_row(&pids.ids) = (pid_t)pid;
		next = end;
	}
	free(selection->pids.ids.rows);
	selection->pids = pids;
	return NULL;
}

static void set_text(char **setting, const char *text)
{
	free(*setting);
	*setting = *text ? xstrdup(text) : NULL;
}

char *select_name(struct selection *selection, const char *text)
{
	set_text(&selection->name, text);
	return NULL;
}

char *select_user(struct selection *selection, const char *text)
{
	const struct passwd *user = getpwnam(text);
	char *end;
	long uid = strtol(text, &end, 10);

	if (!user && (*end || uid < 0 || uid >= UINT32_MAX))
		return xasprintf("no user '%s'", text);
	selection->uid = user ? user->pw_uid : (uid_t)uid;
	set_text(&selection->user, text);
	return NULL;
}

char *select_delay(struct selection *selection, const char *text)
{
	char *end;
	double seconds = strtod(text, &end);

	if (*end || !(seconds >= MIN_DELAY_SECONDS && seconds <= MAX_DELAY_SECONDS))
		return xasprintf("the delay is a number of seconds from %g to %d, not '%s'",
				 MIN_DELAY_SECONDS, MAX_DELAY_SECONDS, text);
	selection->delay_ns = (int64_t)(seconds * NSEC_PER_SEC);
	return NULL;
}

void select_all(struct selection *selection)
{
	free(selection->pids.ids.rows);
	selection->pids = (struct id_list){ 0 };
	set_text(&selection->name, "");
	set_text(&selection->user, "");
}

bool selects_pid(const struct selection *selection, pid_t pid)
{
	for_each_row(wanted, &selection->pids.ids)
		if (*wanted == pid)
			return true;
	return !selection->pids.ids.nr;
}
