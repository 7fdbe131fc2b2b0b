// SPDX-License-Identifier: GPL-2.0
/* The input is a line of /proc/PID/stat, and then the name in one, which a program chooses. */
#include <string.h>

#include "fuzz.h"
#include "record/task/procfs.h"

static void check_as_name(const char *text)
{
	struct task_stat stat;
	char *name = xstrndup(text, sizeof(stat.name) - 1);
	char *line = xasprintf(
		"1 (%s) S 4 5 6 7 -1 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29\n",
		name);

	/* Each field holds its number in proc(5). */
	require(procfs_parse_stat(line, &stat));
	require(!strcmp(stat.name, name) && stat.state == 'S' && stat.parent_pid == 4);
	require(stat.faults == 10 && stat.user_ticks == 14 && stat.system_ticks == 15);
	require(stat.nr_threads == 20 && stat.initial_sp == 28);
	free(line);
	free(name);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = input_text(data, size);
	struct task_stat stat;

	if (procfs_parse_stat(text, &stat))
		require(memchr(stat.name, '\0', sizeof(stat.name)) && stat.state);
	check_as_name(text);
	free(text);
	return 0;
}
