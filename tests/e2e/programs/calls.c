// SPDX-License-Identifier: GPL-2.0
/*
 * Calls allocator functions by name: calls REPEATS SCRIPT...
 *
 * A script, such as "calloc(2h) realloc(pS) free(p)", runs in a thread of its own, which prints
 * its id, or "missing" if a function is. argument() gives the letters' meanings.
 */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>

#include "common.h"

#define SIZE 192UL
#define ALIGNMENT 64
#define MAX_STEPS 3
#define MAX_ARGUMENTS 6

typedef uintptr_t (*any_function)(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);

static struct step {
	any_function function;
	const char *letters;
} steps[MAX_STEPS];
static int nr_steps;
static void *(*default_heap)(void), *(*new_heap)(void);
static long buffer[SIZE];
static char text[SIZE];

static uintptr_t argument(char letter, uintptr_t *block)
{
	switch (letter) {
	case 's':
		return SIZE;
	case 'h':
		return SIZE / 2;
	case 'S':
		return 4 * SIZE;
	case 'H':
		return 2 * SIZE;
	case 'a':
		return ALIGNMENT;
	case 'p':
		return *block;
	case 'o':
		return (uintptr_t)block;
	case 't':
		return (uintptr_t)text;
	case 'b':
		return (uintptr_t)buffer;
	case 'n':
		return (uintptr_t)new_heap();
	case 'z':
		return 0x40; /* MALLOCX_ZERO */
	case 'm':
		return (uintptr_t)default_heap();
	default:
		return letter - '0';
	}
}

static void take_step(const struct step *step, uintptr_t *block, bool last)
{
	uintptr_t args[MAX_ARGUMENTS] = { 0 }, result;

	for (size_t i = 0; step->letters[i]; i++)
		args[i] = argument(step->letters[i], block);
	result = step->function(args[0], args[1], args[2], args[3], args[4], args[5]);
	if (last)
		return;
	/* A small result is an error number or a size. */
	if (result > 4096)
		*block = result;
	check(*block && (!strchr(step->letters, 'a') || *block % ALIGNMENT == 0));
	memset((void *)*block, 1, SIZE);
}

static void *run_script(void *tid)
{
	*(pid_t *)tid = gettid();
	for (long i = 0; i < number; i++) {
		uintptr_t block = 0;

		for (int step = 0; step < nr_steps; step++)
			take_step(&steps[step], &block, step == nr_steps - 1);
	}
	return NULL;
}

static bool parse(char *script)
{
	nr_steps = 0;
	for (char *name = strtok(script, "() "); name; name = strtok(NULL, "() ")) {
		check(nr_steps < MAX_STEPS);
		steps[nr_steps].function = dlsym(RTLD_DEFAULT, name);
		steps[nr_steps].letters = strtok(NULL, "() ");
		if (!steps[nr_steps++].function)
			return false;
	}
	return true;
}

int main(int argc, char **argv)
{
	memset(text, 'x', SIZE - 1);
	default_heap = dlsym(RTLD_DEFAULT, "mi_heap_get_default");
	new_heap = dlsym(RTLD_DEFAULT, "mi_heap_new");
	number = strtol(argv[1], NULL, 10);
	for (int i = 2; i < argc; i++) {
		pid_t tid;

		if (parse(argv[i])) {
			pthread_join(start_thread(run_script, &tid), NULL);
			printf("%d\n", tid);
		} else {
			puts("missing");
		}
	}
	return 0;
}
