// SPDX-License-Identifier: GPL-2.0
/* Runs each scene on a painted stack, and prints how many bytes of it were written to. */
#include <ucontext.h>

#include "common.h"

#define PAINT 0xa5
#define NR_VARIABLES 2000

static _Alignas(16) unsigned char stack[1 << 16];
static char *variables[NR_VARIABLES + 3];

static void measure(void (*work)(void))
{
	static ucontext_t caller, callee;
	size_t untouched;

	memset(stack, PAINT, sizeof(stack));
	check(!getcontext(&callee));
	callee.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	callee.uc_link = &caller;
	makecontext(&callee, work, 0);
	check(!swapcontext(&caller, &callee));
	for (untouched = 0; stack[untouched] == PAINT; untouched++)
		;
	printf("%zu\n", sizeof(stack) - untouched);
}

/* Long enough, and with enough absent pages, for probes and for samples of the stack. */
static void allocate(void)
{
	for (int round = 0; round < 100; round++) {
		for (int i = 0; i < 2000; i++)
			free(keep(realloc(keep(malloc(1 + i % 64)), 100)));
		for (size_t size = 1000; size < 1 << 27; size *= 3)
			free(keep(calloc(1, size)));
		mark(1);
		usleep(200);
	}
}

static void calls(void)
{
	measure(allocate);
}

static void *measure_calls(void *unused)
{
	calls();
	return unused;
}

static void new_thread(void)
{
	pthread_join(start_thread(measure_calls, NULL), NULL);
}

static void new_child(void)
{
	pid_t child = fork();

	if (child)
		await_success(child);
	else
		calls();
}

/* It may not open the recorder's files, and hands its segment over by the socket. */
static void other_users_child(void)
{
	check(!setuid(1));
	new_child();
}

static void fail_to_exec(void)
{
	check(execle("/nonexistent", "name", NULL, variables) == -1 && errno == ENOENT);
}

/* With LD_PRELOAD replaced, the agent has to copy the environment. */
static void execs(void)
{
	for (int i = 0; i < NR_VARIABLES; i++)
		variables[i] = "NAME=value";
	variables[NR_VARIABLES] = "LD_PRELOAD=libm.so.6";
	for (char **variable = environ; *variable; variable++)
		if (strstr(*variable, "MEMPERF_SESSION=") == *variable)
			variables[NR_VARIABLES + 1] = *variable;
	mark(100);
	measure(fail_to_exec);
}

int main(int argc, char **argv)
{
	static const struct scene scenes[] = {
		{ "calls", calls },	    { "new_thread", new_thread },
		{ "new_child", new_child }, { "other_users_child", other_users_child },
		{ "execs", execs },	    { 0 },
	};

	return play(scenes, argc, argv);
}
