// SPDX-License-Identifier: GPL-2.0
/* Loads builds of plugin.c. */
#include <dlfcn.h>

#include "common.h"

#define NR_THREADS 3

extern long tc_delete(long key) __attribute__((weak));
extern double mi_strdup(long not_a_string, double factor) __attribute__((weak));

static void use(const char *path, int flags, double seconds)
{
	void *plugin = dlopen(path, RTLD_NOW | flags);

	check(plugin);
	((void (*)(double))dlsym(plugin, "run"))(seconds);
	check(!dlclose(plugin));
}

static void in_turn(void)
{
	for (char **path = rest; *path; path++)
		use(*path, 0, (double)number / 1000);
}

static void *reload(void *unused)
{
	for (long i = 0; i < number; i++)
		use(rest[0], 0, 0.0001);
	return unused;
}

static void in_threads(void)
{
	pthread_t threads[NR_THREADS];

	for (int i = 0; i < NR_THREADS; i++)
		threads[i] = start_thread(reload, NULL);
	for (int i = 0; i < NR_THREADS; i++)
		pthread_join(threads[i], NULL);
}

/* Such a library calls libc directly. Blocks cross between it and the program both ways. */
static void deeply_bound(void)
{
	void *libc = dlopen("libc.so.6", RTLD_NOW);
	void *(*unseen_malloc)(size_t) = dlsym(libc, "malloc");
	void (*unseen_free)(void *) = dlsym(libc, "free");

	use(rest[0], RTLD_DEEPBIND, 0.01);
	for (long i = 0; i < number; i++) {
		free(realloc(unseen_malloc(100 << i % 12), 50));
		free(unseen_malloc(100 << i % 12));
		unseen_free(malloc(100 << i % 12));
	}
	mark(number);
}

static void namesakes(void)
{
	printf("%ld %g\n", tc_delete(41), mi_strdup(3, 1.5));
	mark(number);
}

int main(int argc, char **argv)
{
	static const struct scene scenes[] = {
		{ "in_turn", in_turn },
		{ "in_threads", in_threads },
		{ "deeply_bound", deeply_bound },
		{ "namesakes", namesakes },
		{ 0 },
	};

	return play(scenes, argc, argv);
}
