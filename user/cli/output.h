/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include <stdbool.h>
#include <stdio.h>

/* Standard output, or a file that changes only if all of it could be written. */
struct output {
	FILE *stream;
	const char *name; /* as the user gave it; NULL for standard output */
	char *path;
	char *draft; /* NULL for a device or a pipe, which is written in place */
};

/* Both complain if they fail. @path, if any, must be none of @inputs, which end with NULL. */
bool output_open(struct output *output, const char *path, char *const *inputs);
/* Returns an exit status. */
int output_close(struct output *output);
void output_discard(struct output *output);

#endif
