// SPDX-License-Identifier: GPL-2.0
/* What the agent cannot learn about an allocator without starting it. */
#include <fcntl.h>
#include <gelf.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "allocators/allocator.h"
#include "record/task/allocator.h"

static char *version_in_file(const struct allocator *allocator, const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	const char *bytes;
	char *version;
	size_t size;
	Elf *elf;

	if (fd < 0)
		return NULL;
	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	bytes = elf_rawfile(elf, &size);
	version = bytes ? allocator->find_version(bytes, size) : NULL;
	elf_end(elf);
	close(fd);
	return version;
}

const char *allocator_version(struct profile *profile, const struct image *image)
{
	const struct allocator *allocator = allocator_named(image->allocator);
	/* The processes of a run nearly always share one library. */
	static char *last_path, *last_version;

	if (image->allocator_version[0])
		return profile_string(profile, image->allocator_version, SIZE_MAX);
	if (!allocator || !allocator->find_version)
		return NULL;
	if (!last_path || strcmp(last_path, image->allocator_path) != 0) {
		free(last_path);
		free(last_version);
		last_path = xstrdup(image->allocator_path);
		last_version = version_in_file(allocator, last_path);
	}
	return profile_string(profile, last_version, SIZE_MAX);
}

char *allocator_settings(const struct image *image)
{
	const struct allocator *allocator = allocator_named(image->allocator);
	const char *link = allocator ? allocator->settings_link : NULL;
	char options[PATH_MAX] = "";

	if (link && readlink(link, options, sizeof(options) - 1) > 0)
		return concat(link, "=", options, *image->settings ? " " : "", image->settings,
			      NULL);
	return xstrdup(image->settings);
}
