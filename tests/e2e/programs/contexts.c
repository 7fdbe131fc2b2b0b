// SPDX-License-Identifier: GPL-2.0
/* contexts THREADS: each thread in turn uses 512 contexts, from 4 callers and 128 sizes. */
#include "common.h"

static void *allocate(void *unused)
{
	for (size_t size = 8; size <= 1024; size += 8) {
		free(keep(malloc(size)));
		free(keep(malloc(size)));
		free(keep(malloc(size)));
		free(keep(malloc(size)));
	}
	return unused;
}

static void in_threads(long nr, void *(*work)(void *))
{
	pthread_t thread;

	while (nr--)
		check(!pthread_create(&thread, NULL, work, NULL) && !pthread_join(thread, NULL));
}

int main(int argc, char **argv)
{
	check(argc == 2);
	in_threads(atol(argv[1]), allocate);
	return 0;
}
