// SPDX-License-Identifier: GPL-2.0
/* One thread's use of the heap. */
#include <dlfcn.h>
#include <malloc.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "common.h"

#define UNTOUCHED_ERRNO 77

extern void *mallocx(size_t size, int flags) __attribute__((weak));
extern void *mi_malloc(size_t size) __attribute__((weak));
extern void *tc_malloc(size_t size) __attribute__((weak));

static void marks(void)
{
	mark(number);
}

static void sizes(void)
{
	for (char **size = rest; *size; size++)
		for (long i = 0; i < number; i++)
			free(keep(malloc(strtoul(*size, NULL, 10))));
}

static void hoard(void)
{
	for (long i = 0; i < number; i++)
		check(keep(aligned_alloc(64, 3008)));
}

static void mixed(void)
{
	for (long i = 0; i < number; i++) {
		void *block = keep(realloc(keep(NULL), 100));

		block = keep(realloc(block, 5000));
		/* NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI) */
		free(keep(realloc(block, 0)));
		free(keep(NULL));
		free(keep(calloc(3, 50)));
		free(keep(strdup("text")));
	}
}

static void show(const char *call, const void *block)
{
	printf("%s: %s, errno %d\n", call, block ? "a block" : "NULL", errno);
	errno = UNTOUCHED_ERRNO;
}

static void failures(void)
{
	size_t too_much = (size_t)keep((void *)(SIZE_MAX / 2 - 4096));
	void *block = keep(aligned_alloc(64, 3008)), *stored = NULL;

	errno = UNTOUCHED_ERRNO;
	for (long i = 0; i < number; i++) {
		show("malloc", keep(malloc(too_much)));
		show("calloc", keep(calloc(too_much, 4)));
		show("realloc", keep(realloc(keep(block), too_much)));
		show("reallocarray", keep(reallocarray(keep(block), too_much, 4)));
		printf("posix_memalign: %d\n", posix_memalign(&stored, 3, 10));
	}
	free(block);
}

/* Enough blocks, and bytes, to reach the agent's probes, stack samples and new leaves. */
static void keeps_errno(void)
{
	for (long i = 0; i < number; i++) {
		void *block;

		errno = UNTOUCHED_ERRNO;
		block = keep(malloc(1UL << i % 28));
		check(errno == UNTOUCHED_ERRNO);
		free(block);
		check(errno == UNTOUCHED_ERRNO);
	}
}

static void extensions(void)
{
	check(!dlerror());
	printf("weak: %d %d %d\n", !!mallocx, !!tc_malloc, !!mi_malloc);
	printf("dlsym: %d %d %d\n", !!dlsym(RTLD_DEFAULT, "mallocx"),
	       !!dlsym(RTLD_DEFAULT, "tc_malloc"), !!dlsym(RTLD_DEFAULT, "mi_malloc"));
}

static void tuned(void)
{
	check(mallopt(M_ARENA_MAX, (int)number));
}

/* glibc's figures would show any block of the agent's. */
static void heap_state(void)
{
	struct mallinfo2 info;

	mark(number);
	info = mallinfo2();
	printf("%zu %zu %zu\n", info.arena, info.uordblks, info.hblkhd);
}

static void churn(void)
{
	for (double end = cpu_seconds() + 0.1; cpu_seconds() < end;)
		for (int i = 0; i < 100; i++)
			free(keep(memset(keep(malloc(100 << i % 12)), 1, 100)));
	mark(number);
}

/* On one page, with nothing readable on either side. */
static void coroutine(void)
{
	char *pages = mmap(NULL, 3 * 4096UL, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	static ucontext_t caller, callee;

	check(!mprotect(pages + 4096, 4096, PROT_READ | PROT_WRITE) && !getcontext(&callee));
	callee.uc_stack = (stack_t){ .ss_sp = pages + 4096, .ss_size = 4096 };
	callee.uc_link = &caller;
	makecontext(&callee, churn, 0);
	check(!swapcontext(&caller, &callee));
}

static sigjmp_buf escape;

static void jump_out(int signal)
{
	siglongjmp(escape, signal);
}

/* realloc() faults on a block whose header cannot be read, and the handler jumps out of it. */
static void jumps(void)
{
	char *page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	signal(SIGSEGV, jump_out);
	if (!sigsetjmp(escape, 1))
		check(!keep(realloc(keep(page + 64), 100)) && !"survived");
	mark(number);
	compute(0.3);
}

/* Within the chunk, so that only a checking allocator notices. */
static void overruns(void)
{
	char *block = keep(malloc(10));

	mark(number);
	block[10] = (char)~block[10];
	free(keep(block));
}

static char *guarded_page;
static volatile pid_t child;

static void fork_and_go_on(int signal)
{
	if (mprotect(guarded_page, 4096, PROT_READ | PROT_WRITE))
		_exit(signal);
	child = _Fork();
}

/* Parent and child both return from the handler into the same realloc(). */
static void forks_in_a_call(void)
{
	char *block = keep(malloc(1 << 20));
	struct sigaction action = { .sa_handler = fork_and_go_on, .sa_flags = SA_RESETHAND };

	guarded_page = block - (uintptr_t)block % 4096;
	check(!sigaction(SIGSEGV, &action, NULL) && !mprotect(guarded_page, 4096, PROT_NONE));
	free(keep(realloc(block, 2 << 20)));
	mark(number);
	if (child)
		await_success(child);
}

static void computes(void)
{
	mark(1);
	compute((double)number / 1000);
}

int main(int argc, char **argv)
{
	static const struct scene scenes[] = {
		{ "marks", marks },
		{ "sizes", sizes },
		{ "hoard", hoard },
		{ "mixed", mixed },
		{ "failures", failures },
		{ "keeps_errno", keeps_errno },
		{ "extensions", extensions },
		{ "tuned", tuned },
		{ "heap_state", heap_state },
		{ "churn", churn },
		{ "coroutine", coroutine },
		{ "jumps", jumps },
		{ "forks_in_a_call", forks_in_a_call },
		{ "overruns", overruns },
		{ "computes", computes },
		{ 0 },
	};

	return play(scenes, argc, argv);
}
