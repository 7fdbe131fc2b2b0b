// SPDX-License-Identifier: GPL-2.0
/* The name of the profile's file. The patterns are valgrind's, and %h. */
#include <stdio.h>
#include <string.h>

#include "record/command/output_name.h"

/* Appends what the pattern at *@pattern stands for, and steps over it. Returns why it cannot. */
static char *expand(const char **pattern, const struct profile *profile, pid_t pid, char **path)
{
	const char *start = *pattern, *close = strchr(start, '}'), *value;
	char number[16], *name, *error;

	*pattern += 2;
	switch (start[1]) {
	case '%':
		value = "%";
		break;
	case 'p':
		snprintf(number, sizeof(number), "%d", pid);
		value = number;
		break;
	case 'h':
		value = profile->run.rows->host;
		break;
	case 'q':
		if (start[2] != '{' || !close)
			return xstrdup(
				"%q in the profile's name needs a variable, as in %q{SLURM_PROCID}");
		name = xstrndup(start + 3, close - start - 3);
		value = getenv(name);
		/* Every rank would write to the same file. */
		error = value && *value ?
				NULL :
				xasprintf("the profile's name needs $%s, which is not set", name);
		free(name);
		if (error)
			return error;
		*pattern = close + 1;
		break;
	default:
		/* As in "50%.memperf". */
		*pattern = start + 1;
		value = "%";
	}
	*path = reconcat(*path, *path, value, NULL);
	return NULL;
}

char *output_name(const char *pattern, const struct profile *profile, pid_t pid, char **path)
{
	char *error = NULL;

	if (!pattern) {
		*path = xasprintf("%.200s.%d.memperf", lbasename(profile->arguments.rows->text),
				  pid);
		return NULL;
	}
	*path = xstrdup("");
	while (*pattern && !error) {
		char *plain = xstrndup(pattern, strcspn(pattern, "%"));

		*path = reconcat(*path, *path, plain, NULL);
		pattern += strlen(plain);
		free(plain);
		if (*pattern)
			error = expand(&pattern, profile, pid, path);
	}
	return error;
}
