// SPDX-License-Identifier: GPL-2.0
/* Ways to start a process, and to end one. */
#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/syscall.h>

#include "common.h"

#define NR_LOADERS 3

static pid_t raw_clone(void)
{
	return (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
}

/* The child outlasts several of the recorder's scans. */
static void split(pid_t (*how)(void))
{
	pid_t child;

	mark(number);
	child = how();
	if (!child) {
		mark(5 * number);
		usleep(100000);
		mark(5 * number);
		_exit(0);
	}
	await_success(child);
	mark(100 * number);
}

static void forks(void)
{
	split(fork);
}

static void forks_without_handlers(void)
{
	split(_Fork);
}

static void clones(void)
{
	split(raw_clone);
}

static void many_children(void)
{
	for (long i = 0; i < number; i++) {
		pid_t child = fork();

		if (!child) {
			mark(1);
			_exit(0);
		}
		await_success(child);
	}
}

static atomic_bool stop;

static void *load(void *unused)
{
	while (!stop)
		free(keep(malloc(50)));
	return unused;
}

static void forks_under_load(void)
{
	pthread_t threads[NR_LOADERS];

	for (int i = 0; i < NR_LOADERS; i++)
		threads[i] = start_thread(load, NULL);
	many_children();
	stop = true;
	for (int i = 0; i < NR_LOADERS; i++)
		pthread_join(threads[i], NULL);
}

static void exec_with(const char *how, char **argv)
{
	if (!strcmp(how, "execve"))
		execve(argv[0], argv, environ);
	if (!strcmp(how, "execv"))
		execv(argv[0], argv);
	if (!strcmp(how, "execvp"))
		execvp(argv[0], argv);
	if (!strcmp(how, "execvpe"))
		execvpe(argv[0], argv, environ);
	if (!strcmp(how, "execl"))
		execl(argv[0], argv[0], argv[1], argv[2], NULL);
	if (!strcmp(how, "execlp"))
		execlp(argv[0], argv[0], argv[1], argv[2], NULL);
	if (!strcmp(how, "execle"))
		execle(argv[0], argv[0], argv[1], argv[2], NULL, environ);
	if (!strcmp(how, "fexecve"))
		fexecve(open(argv[0], O_RDONLY), argv, environ);
	_exit(98);
}

/* starts NUMBER HOW PRELOAD PROGRAM ARGUMENT ARGUMENT */
static void starts(void)
{
	const char *how = rest[0];
	char **argv = rest + 2, line[4096];
	pid_t child = -1;

	mark(number);
	if (*rest[1])
		setenv("LD_PRELOAD", rest[1], 1);
	snprintf(line, sizeof(line), "%s %s %s", argv[0], argv[1], argv[2]);
	if (!strcmp(how, "system")) {
		check(!system(line));
		return;
	}
	if (!strcmp(how, "posix_spawn"))
		posix_spawn(&child, argv[0], NULL, NULL, argv, environ);
	else if (!strcmp(how, "posix_spawnp"))
		posix_spawnp(&child, argv[0], NULL, NULL, argv, environ);
	else if (!(child = vfork()))  /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
		exec_with(how, argv); /* NOLINT(clang-analyzer-unix.Vfork) */
	await_success(child);
}

static void exits_at_once(void)
{
	mark(number);
	_exit(7);
}

static void raises(void)
{
	mark(number);
	raise((int)strtol(rest[0], NULL, 10));
}

static void frees_twice(void)
{
	void *block = malloc(10), *again = keep(block);

	mark(number);
	free(block);
	free(again);
}

static void mark_number(void)
{
	mark(number);
}

static __attribute__((destructor)) void last_words(void)
{
	if (rest[0] && !strcmp(rest[0], "and_in_a_destructor"))
		mark(number);
}

static void marks_at_exit(void)
{
	atexit(mark_number);
}

/* Marks, and answers, for each line of its input. Each time, a child marks too. */
static void serves(void)
{
	char line[64];

	printf("%d\n", getpid());
	while (fgets(line, sizeof(line), stdin)) {
		many_children();
		mark(number);
		fputs(line, stdout);
	}
}

static void note_signal(int signal)
{
	if (write(STDOUT_FILENO, "signal\n", 7) != 7)
		_exit(signal);
}

static void catches(void)
{
	signal((int)strtol(rest[0], NULL, 10), note_signal);
	serves();
}

static void signals_its_group(void)
{
	signal(SIGTERM, note_signal);
	kill(0, SIGTERM);
	usleep(200000);
}

/* As a daemon does: every descriptor is closed, and the numbers are used again. */
static void closes_everything(void)
{
	closefrom(3);
	for (int fd = 3; fd < 20; fd++)
		check(open("log", O_WRONLY | O_CREAT | O_APPEND, 0600) == fd);
	many_children();
	mark(number);
}

static void list(const char *path)
{
	DIR *directory = opendir(path);
	const struct dirent *entry;
	int nr = 0;

	check(directory);
	while ((entry = readdir(directory)))
		nr += entry->d_name[0] != '.';
	closedir(directory);
	printf("%s: %d\n", path, nr);
}

static void show_surroundings(void)
{
	static const char *const fields[] = { "SigPnd", "SigBlk",     "SigIgn",	      "SigCgt",
					      "Umask",	"NoNewPrivs", "Cpus_allowed", "Max " };
	static const char *const files[] = { "/proc/self/status", "/proc/self/limits" };
	char line[256];

	mark(number);
	list("/proc/self/fd");
	list("/proc/self/task");
	for (size_t i = 0; i < sizeof(files) / sizeof(*files); i++) {
		FILE *file = fopen(files[i], "r");

		while (fgets(line, sizeof(line), file))
			for (size_t field = 0; field < sizeof(fields) / sizeof(*fields); field++)
				if (!strncmp(line, fields[field], strlen(fields[field])))
					fputs(line, stdout);
		fclose(file);
	}
}

static void surroundings(void)
{
	pid_t child = fork();

	if (child)
		await_success(child);
	show_surroundings();
}

static char *find_segment(size_t *size)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[512], *next;
	unsigned long start;

	while (fgets(line, sizeof(line), maps) && !strstr(line, "memfd:memperf"))
		continue;
	check(!feof(maps));
	start = strtoul(line, &next, 16);
	*size = strtoul(next + 1, NULL, 16) - start;
	return (char *)start;
}

/* A stray pointer in the memory shared with the recorder. The agent is not called again. */
static void scribbles(void)
{
	size_t size;
	char *segment = find_segment(&size);

	srandom(number);
	for (int round = 0; round < 30; round++) {
		for (int i = 0; i < 20000; i++)
			segment[random() % (size >> random() % 16)] = (char)random();
		usleep(10000);
	}
	_exit(0);
}

int main(int argc, char **argv)
{
	static const struct scene scenes[] = {
		{ "forks", forks },
		{ "forks_without_handlers", forks_without_handlers },
		{ "clones", clones },
		{ "many_children", many_children },
		{ "forks_under_load", forks_under_load },
		{ "starts", starts },
		{ "exits_at_once", exits_at_once },
		{ "raises", raises },
		{ "frees_twice", frees_twice },
		{ "marks_at_exit", marks_at_exit },
		{ "serves", serves },
		{ "catches", catches },
		{ "signals_its_group", signals_its_group },
		{ "closes_everything", closes_everything },
		{ "surroundings", surroundings },
		{ "scribbles", scribbles },
		{ 0 },
	};

	check(!errno);
	return play(scenes, argc, argv);
}
