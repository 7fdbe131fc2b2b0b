// SPDX-License-Identifier: GPL-2.0
/* Tasks for memperf top to watch. Each prints a line once it is ready, and runs until killed. */
#include <linux/sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "common.h"

#define PAGE 4096
#define REUSED_PID 500

static char *map(long nr_pages)
{
	char *pages = mmap(NULL, nr_pages * PAGE, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	check(pages != MAP_FAILED);
	madvise(pages, nr_pages * PAGE, MADV_NOHUGEPAGE);
	return pages;
}

static char *touch(char *pages, long nr_pages)
{
	for (long i = 0; i < nr_pages; i++)
		((volatile char *)pages)[i * PAGE] = 1;
	return pages;
}

static void *fault(void *unused)
{
	munmap(touch(map(number), number), number * PAGE);
	return unused;
}

static _Noreturn void *sleep_on(void *name)
{
	if (name)
		prctl(PR_SET_NAME, name);
	for (;;)
		pause();
}

static _Noreturn void *fault_on(void *name)
{
	prctl(PR_SET_NAME, name);
	for (;;)
		fault(NULL);
}

/* With this many more threads, and under the name that follows, if any. */
static void sleeps(void)
{
	if (rest[0])
		prctl(PR_SET_NAME, rest[0]);
	for (long i = 0; i < number; i++)
		start_thread(sleep_on, "sleeper");
	puts("ready");
	sleep_on(NULL);
}

static void computes(void)
{
	puts("ready");
	for (;;)
		compute(1);
}

static void refaults(void)
{
	puts("ready");
	fault_on("refaulter");
}

static void refaults_in_a_thread(void)
{
	start_thread(fault_on, "worker");
	puts("ready");
	sleep_on(NULL);
}

static void loses_its_main_thread(void)
{
	touch(map(number), number);
	start_thread(sleep_on, NULL);
	puts("ready");
	pthread_exit(NULL);
}

/* By this many pages in each tenth of a second. */
static void grows(void)
{
	puts("ready");
	for (;; usleep(100000))
		touch(map(number), number);
}

/* Each fork makes every page fault again, though none is ever given back. */
static void forks(void)
{
	char *pages = map(number);

	puts("ready");
	for (;;) {
		pid_t child = fork();

		if (!child)
			_exit(0);
		await_success(child);
		touch(pages, number);
	}
}

static sem_t asked, done;

static void *fault_when_asked(void *unused)
{
	while (!sem_wait(&asked)) {
		fault(NULL);
		sem_post(&done);
	}
	return unused;
}

/* A letter of input says who is to fault: an old thread, a new one, or a child. */
static void obeys(void)
{
	pid_t child;

	check(!sem_init(&asked, 0, 0) && !sem_init(&done, 0, 0));
	start_thread(fault_when_asked, NULL);
	puts("ready");
	for (int order; (order = getchar()) != EOF; puts("done")) {
		if (order == 'o')
			check(!sem_post(&asked) && !sem_wait(&done));
		else if (order == 'n')
			pthread_join(start_thread(fault, NULL), NULL);
		else if ((child = fork()))
			await_success(child);
		else
			_exit(!!fault(NULL));
	}
}

static pid_t start_with_reused_pid(void)
{
	pid_t pid = REUSED_PID;
	struct clone_args args = { .exit_signal = SIGCHLD,
				   .set_tid = (uintptr_t)&pid,
				   .set_tid_size = 1 };

	pid = (pid_t)syscall(SYS_clone3, &args, sizeof(args));
	check(pid >= 0);
	return pid;
}

/* In a pid namespace: runs a command, and gives one pid to a second process on a line of input. */
static void reuses_a_pid(void)
{
	if (!start_with_reused_pid())
		fault_on("first");
	if (!fork())
		check(execvp(rest[0], rest) != -1);
	getchar();
	check(!kill(REUSED_PID, SIGKILL) && waitpid(REUSED_PID, NULL, 0) == REUSED_PID);
	if (!start_with_reused_pid())
		fault_on("second");
	sleep_on(NULL);
}

/* This many processes, none of which is ever the same at two refreshes. */
static void crowds(void)
{
	pid_t child = 1;

	for (long i = 1; child && i < number; i++)
		check((child = fork()) >= 0);
	if (child)
		puts("ready");
	for (number = 1;; usleep(400000))
		fault(NULL);
}

int main(int argc, char **argv)
{
	static const struct scene scenes[] = {
		{ "sleeps", sleeps },
		{ "computes", computes },
		{ "refaults", refaults },
		{ "refaults_in_a_thread", refaults_in_a_thread },
		{ "loses_its_main_thread", loses_its_main_thread },
		{ "grows", grows },
		{ "forks", forks },
		{ "obeys", obeys },
		{ "reuses_a_pid", reuses_a_pid },
		{ "crowds", crowds },
		{ 0 },
	};

	return play(scenes, argc, argv);
}
