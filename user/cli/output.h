/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include <stdio.h>

/* A file that changes only if all of it could be written. */
struct output {
	FILE *stream;
	char *path;
	char *draft; /* NULL for a device or a pipe, which is written in place */
};

/* Both return 0 or a negative errno. */
int output_open(struct output *output, const char *path);
int output_close(struct output *output);

#endif
