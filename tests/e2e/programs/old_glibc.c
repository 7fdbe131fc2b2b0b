// SPDX-License-Identifier: GPL-2.0
/*
 * Built against an old glibc. With -DTHREADS it starts a thread, and with -DLOADS it has a
 * library do so. It prints what the agent must not change.
 */
#include <dlfcn.h>
#include <link.h>

#include "common.h"

#ifdef THREADS
static void *make_marks(void *unused)
{
	mark(3000);
	return unused;
}

void in_a_thread(void)
{
	pthread_join(start_thread(make_marks, NULL), NULL);
}
#else
#pragma weak pthread_join
#pragma weak __pthread_key_create
extern void __pthread_key_create(void);
#endif

static int print_library(struct dl_phdr_info *info, size_t size, void *unused)
{
	(void)size;
	(void)unused;
	if (!strstr(info->dlpi_name, "memperf-agent"))
		puts(info->dlpi_name);
	return 0;
}

int main(int argc, char **argv)
{
	pid_t child;

	(void)argc;
	(void)argv;
#ifdef THREADS
	in_a_thread();
#else
	printf("threads: %d %d\n", !!pthread_join, !!__pthread_key_create);
#endif
#ifdef LOADS
	check(!dlerror());
	((void (*)(void))dlsym(dlopen(argv[1], RTLD_NOW), "in_a_thread"))();
#endif
	dl_iterate_phdr(print_library, NULL);
	fflush(stdout);
	child = fork();
	mark(2000);
	if (child)
		await_success(child);
	return 0;
}
