/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RECORD_COMMAND_OUTPUT_NAME_H
#define RECORD_COMMAND_OUTPUT_NAME_H

#include <sys/types.h>

#include "profile/profile.h"

/* Sets *@path from -o's @pattern, which may be NULL, or returns why not. Both are to be freed. */
char *output_name(const char *pattern, const struct profile *profile, pid_t pid, char **path);

#endif
