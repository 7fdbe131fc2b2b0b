// SPDX-License-Identifier: GPL-2.0
/* Writes a file beside its place, and then renames it. */
#include <errno.h>
#include <libiberty/libiberty.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/output.h"

int output_open(struct output *output, const char *path)
{
	struct stat old;
	bool exists = !stat(path, &old);
	int err;

	*output = (struct output){ 0 };
	if (exists && !S_ISREG(old.st_mode)) {
		output->stream = fopen(path, "we");
		return output->stream ? 0 : -errno;
	}
	if (exists && access(path, W_OK))
		return -errno;

	/* A symbolic link stays one. */
	output->path = realpath(path, NULL) ?: xstrdup(path);
	output->draft = xasprintf("%s.%d~", output->path, getpid());
	output->stream = fopen(output->draft, "wxe");
	if (!output->stream) {
		err = -errno;
		free(output->draft);
		free(output->path);
		return err;
	}
	if (exists)
		fchmod(fileno(output->stream), old.st_mode & ACCESSPERMS);
	return 0;
}

int output_close(struct output *output)
{
	int err = fflush(output->stream) || ferror(output->stream) ? -(errno ?: EIO) : 0;

	if (fclose(output->stream) && !err)
		err = -errno;
	if (output->draft && !err && rename(output->draft, output->path))
		err = -errno;
	if (output->draft && err)
		unlink(output->draft);
	free(output->draft);
	free(output->path);
	return err;
}
