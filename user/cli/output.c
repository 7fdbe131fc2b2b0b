// SPDX-License-Identifier: GPL-2.0
/* Writes a file beside its place, and then renames it. */
#include <errno.h>
#include <fcntl.h>
#include <libiberty/libiberty.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "cli/output.h"
#include "report/words.h"

/* As /dev/stdout does. Whoever opened that file goes on writing to it, so it must stay. */
static bool names_descriptor(const char *path)
{
	return !strncmp(path, "/dev/std", strlen("/dev/std")) ||
	       !strncmp(path, "/dev/fd/", strlen("/dev/fd/")) ||
	       !strncmp(path, "/proc/", strlen("/proc/"));
}

/* A report holds the command line, which can hold secrets. */
static FILE *create_private(const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);

	return fd < 0 ? NULL : fdopen(fd, "w");
}

static int open_draft(struct output *output, const char *path)
{
	struct stat old;
	bool exists = !stat(path, &old);
	int err;

	if (exists && (!S_ISREG(old.st_mode) || names_descriptor(path))) {
		output->stream = fopen(path, "ae");
		return output->stream ? 0 : -errno;
	}
	if (exists && access(path, W_OK))
		return -errno;

	/* A symbolic link stays one. */
	output->path = realpath(path, NULL) ?: xstrdup(path);
	output->draft = xasprintf("%s.%d~", output->path, getpid());
	output->stream = create_private(output->draft);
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

/* The draft takes the file's place unless there is an error, which @err may be already. */
static int close_draft(struct output *output, int err)
{
	if (!err && (fflush(output->stream) || ferror(output->stream)))
		err = -(errno ?: EIO);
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

static bool same_file(const char *first, const char *second)
{
	struct stat a, b;

	return !stat(first, &a) && !stat(second, &b) && S_ISREG(a.st_mode) &&
	       a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

bool output_open(struct output *output, const char *path, char *const *inputs)
{
	int err;

	*output = (struct output){ .stream = stdout, .name = path };
	if (!path)
		return true;
	for (; *inputs; inputs++) {
		if (same_file(path, *inputs)) {
			complain("the output would overwrite its own input, %s", path);
			return false;
		}
	}
	signal(SIGXFSZ, SIG_IGN);
	err = open_draft(output, path);
	if (err)
		complain("cannot write %s: %s", path, strerror(-err));
	return !err;
}

int output_close(struct output *output)
{
	int err = output->name ? close_draft(output, 0) : 0;

	if (err)
		complain("cannot write %s: %s", output->name, strerror(-err));
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}

void output_discard(struct output *output)
{
	if (output->name)
		close_draft(output, -ECANCELED);
}
