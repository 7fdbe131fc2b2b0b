// SPDX-License-Identifier: GPL-2.0
/* What procfs says of any process or thread, at one moment. */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/sizes.h"
#include "top/sample.h"

#define TEXT_BYTES 4096
#define PATH_BYTES 64

/* Fields of stat, numbered as in proc(5). */
enum {
	STAT_STATE = 3,
	STAT_CMINFLT = 11,
	STAT_MAJFLT = 12,
	STAT_STARTTIME = 22,
	STAT_RSS = 24,
	STAT_PROCESSOR = 39,
};

static int by_id(const void *a, const void *b)
{
	return *(const pid_t *)a - *(const pid_t *)b;
}

static void list_ids(struct id_list *list, const char *path)
{
	DIR *directory = opendir(path);
	const struct dirent *entry;
	size_t nr = 0;

	list->ids.nr = 0;
	if (!directory)
		return;
	while ((entry = readdir(directory))) {
		pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);

		if (id > 0)
			*add_row(&list->ids) = id;
	}
	closedir(directory);

	/* Threads come in order of birth, and one may come twice while others end. */
	sort_rows(&list->ids, by_id);
	for_each_row(id, &list->ids)
		if (!nr || *id != list->ids.rows[nr - 1])
			list->ids.rows[nr++] = *id;
	list->ids.nr = nr;
}

void list_processes(struct id_list *list)
{
	list_ids(list, "/proc");
}

void list_threads(struct id_list *list, pid_t pid)
{
	char path[PATH_BYTES];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	list_ids(list, path);
}

static const char *path_of(pid_t pid, pid_t tid, const char *name, char path[static PATH_BYTES])
{
	if (tid == WHOLE_PROCESS)
		snprintf(path, PATH_BYTES, "/proc/%d/%s", pid, name);
	else
		snprintf(path, PATH_BYTES, "/proc/%d/task/%d/%s", pid, tid, name);
	return path;
}

/* Returns the length. No file stays open, so that the counters can have the descriptors. */
static size_t read_file(pid_t pid, pid_t tid, const char *name, char text[static TEXT_BYTES])
{
	char path[PATH_BYTES];
	int fd = open(path_of(pid, tid, name, path), O_RDONLY | O_CLOEXEC);
	ssize_t length = fd < 0 ? 0 : read(fd, text, TEXT_BYTES - 1);

	if (fd >= 0)
		close(fd);
	length = length < 0 ? 0 : length;
	text[length] = '\0';
	return length;
}

bool sample_parse(const char *stat, struct task_sample *sample)
{
	const char *fields[STAT_PROCESSOR + 1], *space;

	if (!procfs_parse_stat(stat, &sample->stat))
		return false;
	space = strrchr(stat, ')');
	for (int field = STAT_STATE; field <= STAT_PROCESSOR; field++) {
		space = strchr(space + 1, ' ');
		if (!space)
			return false;
		fields[field] = space;
	}
	sample->child_faults = strtoll(fields[STAT_CMINFLT], NULL, 10);
	sample->major_faults = strtoll(fields[STAT_MAJFLT], NULL, 10);
	sample->start_ticks = strtoll(fields[STAT_STARTTIME], NULL, 10);
	sample->rough_resident_pages = strtoll(fields[STAT_RSS], NULL, 10);
	sample->processor = strtoll(fields[STAT_PROCESSOR], NULL, 10);
	return true;
}

bool sample_task(pid_t pid, pid_t tid, struct task_sample *sample)
{
	char text[TEXT_BYTES], path[PATH_BYTES];
	struct stat directory;

	/* The files inside belong to root if the process may not be dumped. */
	if (stat(path_of(pid, tid, "", path), &directory))
		return false;
	read_file(pid, tid, "stat", text);
	*sample = (struct task_sample){ .time_ns = monotonic_ns(), .uid = directory.st_uid };
	return sample_parse(text, sample);
}

static int64_t status_bytes(const char *status, const char *field)
{
	const char *line = strstr(status, field);

	return line ? strtoll(line + strlen(field), NULL, 10) * (int64_t)KIB : NONE;
}

static struct footprint read_footprint(pid_t pid, pid_t tid)
{
	char status[TEXT_BYTES];

	read_file(pid, tid, "status", status);
	return (struct footprint){ status_bytes(status, "\nVmRSS:"),
				   status_bytes(status, "\nVmHWM:"),
				   status_bytes(status, "\nVmData:") };
}

struct footprint sample_footprint(pid_t pid)
{
	struct footprint footprint = read_footprint(pid, WHOLE_PROCESS);
	struct id_list threads = { 0 };

	/* The main thread shows nothing once it has exited. */
	if (footprint.resident_bytes == NONE)
		list_threads(&threads, pid);
	for_each_row(tid, &threads.ids)
		if (*tid != pid && footprint.resident_bytes == NONE)
			footprint = read_footprint(pid, *tid);
	free(threads.ids.rows);
	return footprint;
}

char *sample_command_line(pid_t pid)
{
	char text[TEXT_BYTES];
	size_t length = read_file(pid, WHOLE_PROCESS, "cmdline", text);

	while (length && !text[length - 1])
		length--;
	for (size_t i = 0; i < length; i++)
		text[i] = text[i] ?: ' ';
	return length ? xstrdup(text) : NULL;
}

bool proc_is_ours(void)
{
	char self[PATH_BYTES] = "";

	return readlink("/proc/self", self, sizeof(self) - 1) > 0 &&
	       strtol(self, NULL, 10) == getpid();
}

int64_t tick_ns(void)
{
	return NSEC_PER_SEC / sysconf(_SC_CLK_TCK);
}
