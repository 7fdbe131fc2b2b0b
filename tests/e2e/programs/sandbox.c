// SPDX-License-Identifier: GPL-2.0
/* Seccomp filters, each for the one system call whose number is given. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>

#include "common.h"

static void forbid(long call, unsigned int action)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, action),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	check(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	check(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		     &(struct sock_fprog){ sizeof(filter) / sizeof(*filter), filter }));
}

/* As a container does. */
static void denies(void)
{
	forbid(number, SECCOMP_RET_ERRNO | EPERM);
	check(execvp(rest[0], rest) != -1);
}

/* As systemd does. */
static void kills(void)
{
	forbid(number, SECCOMP_RET_KILL_PROCESS);
	check(execvp(rest[0], rest) != -1);
}

static void *work(void *unused)
{
	mark(1000);
	for (double end = cpu_seconds() + 0.02; cpu_seconds() < end;)
		for (int i = 0; i < 1000; i++)
			free(keep(malloc(100000)));
	return unused;
}

static void confines_itself(void)
{
	pid_t child;

	forbid(number, SECCOMP_RET_KILL_PROCESS);
	pthread_join(start_thread(work, NULL), NULL);
	child = fork();
	work(NULL);
	if (child)
		await_success(child);
}

int main(int argc, char **argv)
{
	static const struct scene scenes[] = {
		{ "denies", denies },
		{ "kills", kills },
		{ "confines_itself", confines_itself },
		{ 0 },
	};

	return play(scenes, argc, argv);
}
