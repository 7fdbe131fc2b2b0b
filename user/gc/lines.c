// SPDX-License-Identifier: GPL-2.0
/* Streams the lines of a log's parts, oldest part first. */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/arithmetic.h"
#include "base/sizes.h"
#include "gc/gc.h"
#include "gc/scan.h"

#define CHUNK_BYTES (128 * KIB)
/* The JVM's lines are shorter. A longer one is the program's, with one of the JVM's at its end. */
#define MAX_LINE_BYTES 1024

struct part {
	const char *path;
	int64_t first_id;
	bool has_second_id;
};

/* Returns whether to go on. */
typedef bool line_taker(char *line, void *context);

/* UTF-16, as PowerShell saves, and the holes that logrotate leaves, are text among NULs. */
static size_t drop_nuls(char *text, size_t length)
{
	char *end = memchr(text, '\0', length);

	if (!end)
		return length;
	for (const char *at = end; at < text + length; at++)
		if (*at)
			*end++ = *at;
	return end - text;
}

static bool take_lines(char *buffer, size_t *length, line_taker *take, void *context)
{
	char *start = buffer, *end = buffer + *length;

	for (char *newline; (newline = memchr(start, '\n', end - start)); start = newline + 1) {
		*newline = '\0';
		if (!take(newline - start > MAX_LINE_BYTES ? newline - MAX_LINE_BYTES : start,
			  context))
			return false;
	}
	*length = end - start > MAX_LINE_BYTES ? MAX_LINE_BYTES : end - start;
	memmove(buffer, end - *length, *length);
	return true;
}

/* zlib reads a file that is not compressed as it is. */
static char *each_line(const char *path, line_taker *take, void *context)
{
	gzFile file =
		strcmp(path, "-") != 0 ? gzopen(path, "rbe") : gzdopen(dup(STDIN_FILENO), "rb");
	char *buffer, *error = NULL;
	bool goes_on = true;
	size_t length = 0;
	int got = 0, code;

	if (!file)
		return concat(path, ": ", strerror(errno), NULL);
	buffer = xmalloc(MAX_LINE_BYTES + CHUNK_BYTES + 1);
	while (goes_on && (got = gzread(file, buffer + length, CHUNK_BYTES)) > 0) {
		length += drop_nuls(buffer + length, got);
		goes_on = take_lines(buffer, &length, take, context);
	}
	buffer[length] = '\0';
	if (got < 0)
		error = xstrdup(gzerror(file, &code));
	else if (goes_on)
		take(buffer, context);
	gzclose(file);
	free(buffer);
	return error;
}

static bool find_first_ids(char *line, void *context)
{
	struct part *part = context;
	int64_t id;

	after_id(line, &id);
	if (part->first_id == NONE)
		part->first_id = id;
	part->has_second_id = id != NONE && id != part->first_id;
	return !part->has_second_id;
}

static bool parse_line(char *line, void *log)
{
	gc_log_line(log, line);
	return true;
}

static int older_first(const void *a, const void *b)
{
	const struct part *first = a, *second = b;

	return compare_integers(first->first_id, second->first_id) ?:
		       first->has_second_id - second->has_second_id;
}

/* A rotated part's number says nothing of its age, as the numbers go round. */
static char *order_parts(struct part *parts, size_t nr)
{
	char *error = NULL;
	struct stat file;

	for (size_t i = 0; i < nr && !error && nr > 1; i++)
		if (!stat(parts[i].path, &file) && S_ISREG(file.st_mode))
			error = each_line(parts[i].path, find_first_ids, &parts[i]);
	qsort(parts, nr, sizeof(*parts), older_first);
	for (size_t i = 1; i < nr && !error; i++)
		if (parts[i].first_id == parts[i - 1].first_id && parts[i - 1].has_second_id)
			error = xasprintf(
				"%s and %s both start at GC(%lld), so they are not parts of one run's log",
				parts[i - 1].path, parts[i].path, (long long)parts[i].first_id);
	return error;
}

char *gc_read(char *const *paths, struct gc_log *log)
{
	size_t nr = countargv(paths);
	struct part *parts = xcalloc(nr, sizeof(*parts));
	char *error;

	for (size_t i = 0; i < nr; i++)
		parts[i] = (struct part){ .path = paths[i], .first_id = NONE };
	error = order_parts(parts, nr);
	for (size_t i = 0; i < nr && !error; i++)
		error = each_line(parts[i].path, parse_line, log);
	free(parts);
	return error ?: gc_log_finish(log);
}
