// SPDX-License-Identifier: GPL-2.0
/* What a command's name leads to. */
#include <elf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/table.h"
#include "kernel/executable.h"

static bool is_executable(const char *path)
{
	struct stat file;

	return !stat(path, &file) && S_ISREG(file.st_mode) && !access(path, X_OK);
}

char *find_executable(const char *name)
{
	const char *folder = getenv("PATH") ?: "/bin:/usr/bin";

	if (strchr(name, '/'))
		return is_executable(name) ? xstrdup(name) : NULL;
	for (;; folder++) {
		int length = (int)strcspn(folder, ":");
		char *path = xasprintf("%.*s%s%s", length, folder, length ? "/" : "", name);

		if (is_executable(path))
			return path;
		free(path);
		folder += length;
		if (!*folder)
			return NULL;
	}
}

bool is_32_bit_command(const char *name)
{
	char *path = find_executable(name);
	int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	char start[EI_CLASS + 1];
	bool is_32_bit = fd >= 0 && read(fd, start, sizeof(start)) == sizeof(start) &&
			 !memcmp(start, ELFMAG, SELFMAG) && start[EI_CLASS] == ELFCLASS32;

	if (fd >= 0)
		close(fd);
	free(path);
	return is_32_bit;
}
