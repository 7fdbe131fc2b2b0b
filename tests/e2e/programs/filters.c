// SPDX-License-Identifier: GPL-2.0
/*
 * Each scene installs, in its own way, a seccomp filter that kills for any call that the program
 * does not make itself. With -DRAW=N it also has code that does so without libc, and with
 * -DPLUGIN it is a library that runs that code when it is loaded.
 */
#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "common.h"

#define OWN_CALLS(X)                                                                              \
	X(brk), X(mmap), X(munmap), X(mprotect), X(madvise), X(clone), X(clone3), X(futex),       \
		X(exit), X(exit_group), X(wait4), X(write), X(rseq), X(set_robust_list), X(read), \
		X(rt_sigprocmask), X(rt_sigaction), X(getrandom)
#define NUMBER(name) SYS_##name
#define ALLOW(name)                                            \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), \
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

static struct sock_filter steps[] = {
	BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
	OWN_CALLS(ALLOW),
	BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
};
static struct sock_fprog filter = { sizeof(steps) / sizeof(*steps), steps };

#ifdef RAW
#if RAW & 1
#define WRAPPER static inline __attribute__((always_inline, unused))
#else
#define WRAPPER static __attribute__((noinline, unused))
#endif

WRAPPER long raw_syscall(long nr, long a, long b, void *c)
{
	long result;

	__asm__ volatile("xor %%r10d, %%r10d; xor %%r8d, %%r8d; syscall"
			 : "=a"(result)
			 : "0"(nr), "D"(a), "S"(b), "d"(c)
			 : "rcx", "r8", "r10", "r11", "memory");
	return result;
}

WRAPPER long raw_prctl(long option, long b, void *c)
{
	return raw_syscall(SYS_prctl, option, b, c);
}

static void install_raw(void)
{
	if (RAW & 2)
		check(!raw_prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
	else
		check(!raw_syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter));
}
#endif

#ifdef PLUGIN
__attribute__((constructor)) static void confine(void)
{
	install_raw();
}
#else
static void *churn(void *unused)
{
	for (int i = 0; i < 300; i++) {
		char *block = keep(malloc(i % 2 ? 100000 : 40 << 20));

		block[50000] = 1;
		free(keep(block));
	}
	mark(2000);
	return unused;
}

/* Makes 6,000 marks. */
static void work(void)
{
	pid_t child;

	pthread_join(start_thread(churn, NULL), NULL);
	child = fork();
	churn(NULL);
	if (child)
		await_success(child);
}

static void by_prctl(void)
{
	check(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
	work();
}

static void by_syscall(void)
{
	check(!syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter));
	work();
}

static void *find(const char *library, const char *name)
{
	void *function = dlsym(dlopen(library, RTLD_NOW), name);

	check(function);
	return function;
}

/* As Python's ctypes does. */
static void by_libcs_own(void)
{
	typeof(syscall) *own = find("libc.so.6", "syscall");

	check(!own(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter));
	work();
}

static void by_libseccomp(void)
{
	static const int calls[] = { OWN_CALLS(NUMBER) };
	void *(*create)(unsigned int) = find("libseccomp.so.2", "seccomp_init");
	int (*add)(void *, unsigned int, int, unsigned int, ...) =
		find("libseccomp.so.2", "seccomp_rule_add");
	int (*load)(void *) = find("libseccomp.so.2", "seccomp_load");
	void *rules = create(SECCOMP_RET_KILL_PROCESS);

	for (size_t i = 0; i < sizeof(calls) / sizeof(*calls); i++)
		check(!add(rules, SECCOMP_RET_ALLOW, calls[i], 0));
	check(!load(rules));
	work();
}

static volatile int nr_probed;

static void *allocate_until_told(void *unused)
{
	for (; nr_probed >= 0; __atomic_add_fetch(&nr_probed, 1, __ATOMIC_RELAXED))
		free(keep(malloc(200000)));
	return unused;
}

static void for_all_threads(void)
{
	pthread_t thread = start_thread(allocate_until_told, NULL);

	while (nr_probed < 100)
		;
	check(!syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter));
	work();
	nr_probed = -1000000000;
	pthread_join(thread, NULL);
}

/* Only read(), write() and exit() are left, so the heap is grown first, past what is in use. */
static void strictly(void)
{
	check(mallopt(M_TOP_PAD, 600 << 20) && mallopt(M_TRIM_THRESHOLD, 1 << 30));
	check(mallopt(M_MMAP_MAX, 0));
	free(keep(malloc(1 << 20)));
	check(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT));
	for (int i = 0; i < 500; i++)
		keep(malloc(1 << 20));
	mark(6000);
	syscall(SYS_exit, 0);
}

static void by_plugin(void)
{
	check(dlopen(rest[0], RTLD_NOW));
	work();
}

#ifdef RAW
static void by_instruction(void)
{
	install_raw();
	work();
}
#endif

/* This one allows all that the agent asks. */
static void leniently(void)
{
	steps[filter.len - 1].k = SECCOMP_RET_ALLOW;
	by_syscall();
}

int main(int argc, char **argv)
{
	static const struct scene scenes[] = {
		{ "by_prctl", by_prctl },
		{ "by_syscall", by_syscall },
		{ "by_libcs_own", by_libcs_own },
		{ "by_libseccomp", by_libseccomp },
		{ "for_all_threads", for_all_threads },
		{ "strictly", strictly },
		{ "by_plugin", by_plugin },
#ifdef RAW
		{ "by_instruction", by_instruction },
#endif
		{ "leniently", leniently },
		{ "not_at_all", work },
		{ 0 },
	};

	check(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	return play(scenes, argc, argv);
}
#endif
