// SPDX-License-Identifier: GPL-2.0
/* phased KIND:MILLISECONDS...: does each for that long, and prints when it ended, in seconds. */
#include <err.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define NR_SMALL 500
/* Past glibc's highest threshold, so that it is mapped each time. */
#define BIG_BYTES (33 << 20)
#define TOUCHED_BYTES (1 << 20)

static double deadline;

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void *keep(void *block)
{
	__asm__ volatile("" : : "r"(block) : "memory");
	return block;
}

static void *compute(void *unused)
{
	uint64_t hash = 1;

	while (now() < deadline)
		for (int i = 0; i < 10000; i++)
			hash = (uint64_t)keep((void *)(hash * 6364136223846793005ULL + 1));
	return unused;
}

static __attribute__((noinline)) void churn(void)
{
	void *blocks[NR_SMALL];

	while (now() < deadline) {
		for (int i = 0; i < NR_SMALL; i++)
			blocks[i] = keep(malloc(200 + i % 7 * 50));
		for (int i = 0; i < NR_SMALL; i++)
			free(blocks[i * 7 % NR_SMALL]);
	}
}

static __attribute__((noinline)) void refault(void)
{
	while (now() < deadline) {
		void *block = keep(malloc(BIG_BYTES));

		memset(block, 1, TOUCHED_BYTES);
		free(keep(block));
	}
}

static void compute_twice(void)
{
	pthread_t other;

	if (pthread_create(&other, NULL, compute, NULL))
		errx(1, "cannot start a thread");
	compute(NULL);
	pthread_join(other, NULL);
}

int main(int argc, char **argv)
{
	double start = now();

	for (int i = 1; i < argc; i++) {
		const char *kind = strsep(&argv[i], ":");
		long ms = argv[i] ? strtol(argv[i], NULL, 10) : 0;

		deadline = now() + (double)ms / 1000;
		if (!strcmp(kind, "compute"))
			compute(NULL);
		else if (!strcmp(kind, "churn"))
			churn();
		else if (!strcmp(kind, "refault"))
			refault();
		else if (!strcmp(kind, "parallel"))
			compute_twice();
		else if (!strcmp(kind, "hide"))
			prctl(PR_SET_DUMPABLE, 0);
		else if (!strcmp(kind, "sleep"))
			usleep(ms * 1000);
		else
			errx(2, "no kind '%s'", kind);
		printf("%.4f\n", now() - start);
	}
	return 0;
}
