// SPDX-License-Identifier: GPL-2.0
/* The recorder opens the target's files, since only an ancestor may, and hands them on. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/layout/emulator.h"

static int open_file_of(pid_t pid, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	return open(path, O_RDONLY | O_CLOEXEC);
}

/* It must not shrink, or the recorder would die of SIGBUS. */
static bool share_exchange(struct emulator *emulator, int *fd)
{
	struct rlimit limit;
	void *exchange;

	/* Growing a file past the limit on its size would raise SIGXFSZ. */
	if (!getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur < sizeof(*emulator->exchange)) {
		errno = EFBIG;
		return false;
	}
	*fd = memfd_create("memperf-trace", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (*fd < 0 || ftruncate(*fd, sizeof(*emulator->exchange)) ||
	    fcntl(*fd, F_ADD_SEALS, F_SEAL_SHRINK))
		return false;
	exchange =
		mmap(NULL, sizeof(*emulator->exchange), PROT_READ | PROT_WRITE, MAP_SHARED, *fd, 0);
	emulator->exchange = exchange == MAP_FAILED ? NULL : exchange;
	return emulator->exchange;
}

static int spawn(struct emulator *emulator, const char *path, const int *fds)
{
	posix_spawn_file_actions_t actions;
	int err, spare = NR_EMULATOR_FDS;

	for (int fd = 0; fd < NR_EMULATOR_FDS; fd++)
		spare = fds[fd] >= spare ? fds[fd] + 1 : spare;
	posix_spawn_file_actions_init(&actions);
	/* In two steps, as one of them may be in another's place. */
	for (int fd = 0; fd < NR_EMULATOR_FDS; fd++)
		posix_spawn_file_actions_adddup2(&actions, fds[fd], spare + fd);
	for (int fd = 0; fd < NR_EMULATOR_FDS; fd++)
		posix_spawn_file_actions_adddup2(&actions, spare + fd, fd);
	posix_spawn_file_actions_addclosefrom_np(&actions, NR_EMULATOR_FDS);
	err = posix_spawn(&emulator->pid, path, &actions, NULL, (char *[]){ (char *)path, NULL },
			  (char *[]){ NULL });
	posix_spawn_file_actions_destroy(&actions);
	return -err;
}

int emulator_start(struct emulator *emulator, const char *path, pid_t target)
{
	int fds[NR_EMULATOR_FDS] = { -1, -1, -1, -1 }, ends[2] = { -1, -1 }, err;

	*emulator = (struct emulator){ 0 };
	if ((fds[EMULATOR_MEMORY] = open_file_of(target, "mem")) >= 0 &&
	    (fds[EMULATOR_PAGEMAP] = open_file_of(target, "pagemap")) >= 0 &&
	    share_exchange(emulator, &fds[EMULATOR_EXCHANGE]) &&
	    !socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends)) {
		fds[EMULATOR_SOCKET] = ends[1];
		err = spawn(emulator, path, fds);
	} else {
		err = -errno;
	}
	emulator->socket = ends[0];
	for (int fd = 0; fd < NR_EMULATOR_FDS; fd++)
		if (fds[fd] >= 0)
			close(fds[fd]);
	if (err)
		emulator_stop(emulator);
	return err;
}

void emulator_stop(struct emulator *emulator)
{
	if (emulator->pid) {
		kill(emulator->pid, SIGKILL);
		waitpid(emulator->pid, NULL, 0);
	}
	if (emulator->exchange)
		munmap(emulator->exchange, sizeof(*emulator->exchange));
	if (emulator->socket >= 0)
		close(emulator->socket);
	*emulator = (struct emulator){ .socket = -1 };
}
