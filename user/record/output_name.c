// SPDX-License-Identifier: GPL-2.0
/* The name of the profile's file. */
#include "record/output_name.h"

char *output_name(const char *pattern, const struct profile *profile, pid_t pid, char **path)
{
	*path = pattern ? xstrdup(pattern) :
			  xasprintf("%.200s.%d.memperf", lbasename(profile->arguments.rows->text),
				    pid);
	return NULL;
}
