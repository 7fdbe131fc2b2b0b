/* SPDX-License-Identifier: GPL-2.0 */
/* What the test programs share. Most take the name of a scene to play, and a number. */
#ifndef TESTS_COMMON_H
#define TESTS_COMMON_H

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define check(condition) ((condition) ? (void)0 : check_failed(#condition, __LINE__))

static inline __attribute__((noreturn)) void check_failed(const char *condition, int line)
{
	fprintf(stderr, "line %d: not %s (errno %d)\n", line, condition, errno);
	_exit(99);
}

/* Keeps the compiler from removing an allocation. */
#ifdef __clang_analyzer__
void *keep(void *block);
#else
static inline __attribute__((always_inline)) void *keep(void *block)
{
	__asm__ volatile("" : "+r"(block)::"memory");
	return block;
}
#endif

/* Calls of a type that libc never makes, so that a test can count them exactly. */
static inline void mark(long nr)
{
	while (nr--)
		free(keep(aligned_alloc(64, 3008)));
}

static inline double cpu_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline void compute(double seconds)
{
	for (double end = cpu_seconds() + seconds; cpu_seconds() < end;)
		for (int i = 0; i < 100000; i++)
			keep(NULL);
}

static inline pthread_t start_thread(void *(*run)(void *), void *argument)
{
	pthread_t thread;

	check(!pthread_create(&thread, NULL, run, argument));
	return thread;
}

static inline void await_success(pid_t child)
{
	int status;

	check(child > 0 && waitpid(child, &status, 0) == child && !status);
}

struct scene {
	const char *name;
	void (*play)(void);
};

static long number __attribute__((unused));
static char **rest __attribute__((unused)); /* the arguments after the number */

/* @scenes ends with one that has no name. */
static inline int play(const struct scene *scenes, int argc, char **argv)
{
	check(argc >= 3);
	number = strtol(argv[2], NULL, 10);
	rest = argv + 3;
	setvbuf(stdout, NULL, _IONBF, 0);
	while (scenes->name && strcmp(scenes->name, argv[1]) != 0)
		scenes++;
	check(scenes->name);
	scenes->play();
	return 0;
}

#endif
