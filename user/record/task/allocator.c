// SPDX-License-Identifier: GPL-2.0
/* What the agent cannot learn about jemalloc without starting it. */
#include <fcntl.h>
#include <gelf.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "record/task/allocator.h"

static bool is_jemalloc(const struct image *image)
{
	return !strcmp(image->allocator, "jemalloc");
}

/* Finds a string such as "5.3.0-0-g54eaed1d...", whose hash has 40 digits. */
static char *find_version(const char *bytes, size_t size)
{
	const char *end = bytes + size, *hash = bytes;

	while ((hash = memmem(hash, end - hash, "-g", 2)) && end - (hash += 2) > 40) {
		const char *start = hash - 2;

		if (hash[40] || strspn(hash, "0123456789abcdef") != 40)
			continue;
		while (start > bytes && start[-1] && strchr("0123456789.-", start[-1]))
			start--;
		return xstrndup(start, strcspn(start, "-"));
	}
	return NULL;
}

static char *version_in_file(const char *path)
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
	version = bytes ? find_version(bytes, size) : NULL;
	elf_end(elf);
	close(fd);
	return version;
}

const char *allocator_version(struct profile *profile, const struct image *image)
{
	/* The processes of a run nearly always share one library. */
	static char *last_path, *last_version;

	if (image->allocator_version[0])
		return profile_string(profile, image->allocator_version, SIZE_MAX);
	if (!is_jemalloc(image))
		return NULL;
	if (!last_path || strcmp(last_path, image->allocator_path) != 0) {
		free(last_path);
		free(last_version);
		last_path = xstrdup(image->allocator_path);
		last_version = version_in_file(last_path);
	}
	return profile_string(profile, last_version, SIZE_MAX);
}

char *allocator_settings(const struct image *image)
{
	char options[PATH_MAX] = "";

	/* jemalloc takes the target of this link as options. */
	if (is_jemalloc(image) && readlink("/etc/malloc.conf", options, sizeof(options) - 1) > 0)
		return concat("/etc/malloc.conf=", options, *image->settings ? " " : "",
			      image->settings, NULL);
	return xstrdup(image->settings);
}
