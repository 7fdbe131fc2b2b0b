// SPDX-License-Identifier: GPL-2.0
/* forks exit|allocate|exec NUMBER: a loop of forks. Prints the seconds that the loop took. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NR_ALLOCATIONS 20

static void *volatile block;

static double seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static _Noreturn void run_child(const char *task)
{
	if (!strcmp(task, "exec")) {
		execl("/bin/true", "true", NULL);
		_exit(EXIT_FAILURE);
	}
	for (int i = 0; !strcmp(task, "allocate") && i < NR_ALLOCATIONS; i++) {
		block = malloc(64);
		free(block);
	}
	_exit(EXIT_SUCCESS);
}

int main(int argc, char **argv)
{
	double start;
	int status;

	if (argc != 3)
		return EXIT_FAILURE;
	/* As in any real program, the parent has a heap. */
	block = malloc(64);
	start = seconds();
	for (long left = strtol(argv[2], NULL, 10); left; left--) {
		if (!fork())
			run_child(argv[1]);
		if (wait(&status) < 0 || status)
			return EXIT_FAILURE;
	}
	printf("%f\n", seconds() - start);
	return EXIT_SUCCESS;
}
