// SPDX-License-Identifier: GPL-2.0
/* The socket on which agents hand over their segments. Anyone on the machine can connect. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "base/clock.h"
#include "kernel/survive.h"
#include "record/command/listener.h"

/* An agent sends at once, but may be preempted first. */
#define HELLO_TIMEOUT_NS (5 * NSEC_PER_SEC)
#define MAX_PENDING 256
/* Under "ulimit -v", segments must leave the recorder this much for itself. */
#define SPARE_BYTES (24UL << 20)

/* The agent's optional system calls. It has a fallback should the first one fail. */
static bool try_probes(void)
{
	unsigned char byte = 0;
	struct iovec iov = { &byte, 1 };
	struct rusage usage;

	process_vm_readv(getpid(), &iov, 1, &iov, 1, 0);
	return !getrusage(RUSAGE_THREAD, &usage) &&
	       !mincore((void *)((uintptr_t)&byte & -PAGE_BYTES), 1, &byte);
}

int listener_open(struct listener *listener)
{
	struct session *session = &listener->session;
	struct session_address address;

	*listener = (struct listener){ .fd = -1 };
	if (getrandom(session, sizeof(*session), 0) < 0)
		return -errno;
	session->nr_filters = seccomp_nr_filters();
	session->may_probe = survives(try_probes);
	session->uid = geteuid();

	address = (struct session_address)SESSION_ADDRESS(session);
	listener->fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (listener->fd < 0 || bind(listener->fd, (struct sockaddr *)&address, sizeof(address)) ||
	    listen(listener->fd, SOMAXCONN))
		return -errno;
	return 0;
}

/* Returns the descriptor that came with a valid hello, or a negative errno. */
static int receive_hello(const struct listener *listener, int connection)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
	struct hello hello;
	struct msghdr message = {
		.msg_iov = &(struct iovec){ &hello, sizeof(hello) },
		.msg_iovlen = 1,
		.msg_control = control,
		.msg_controllen = CMSG_LEN(sizeof(int)), /* room for exactly one */
	};
	ssize_t size = recvmsg(connection, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
	const struct cmsghdr *rights = size < 0 ? NULL : CMSG_FIRSTHDR(&message);
	int fd;

	if (size <= 0)
		return size ? -errno : -EPIPE;
	if (!rights || rights->cmsg_type != SCM_RIGHTS || rights->cmsg_len != CMSG_LEN(sizeof(fd)))
		return -EPROTO;
	memcpy(&fd, CMSG_DATA(rights), sizeof(fd));
	if (size == sizeof(hello) && hello.token == listener->session.token &&
	    hello.version == SEGMENT_VERSION)
		return fd;
	close(fd);
	return -EPROTO;
}

static bool has_room_for_segment(void)
{
	size_t size = sizeof(struct segment) + SPARE_BYTES;
	void *trial = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return trial != MAP_FAILED && !munmap(trial, size);
}

/* A segment that could shrink would raise SIGBUS here. */
static struct segment *map_segment(int fd)
{
	int seals = fcntl(fd, F_GET_SEALS);
	void *segment = MAP_FAILED;
	struct stat file;

	if (seals >= 0 && seals & F_SEAL_SHRINK && !fstat(fd, &file) &&
	    file.st_size == sizeof(struct segment) && has_room_for_segment())
		segment = mmap(NULL, file.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	return segment == MAP_FAILED ? NULL : segment;
}

static void accept_all(struct listener *listener)
{
	int fd;

	while (listener->pending.nr < MAX_PENDING &&
	       (fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC)) >= 0)
		*add_row(&listener->pending) = (struct connection){ fd, monotonic_ns() };
}

/* Keeps the order: one process's images must arrive as they ran. */
static void drop_pending(struct listener *listener, size_t index)
{
	struct connection *connection = &listener->pending.rows[index];

	close(connection->fd);
	memmove(connection, connection + 1, (--listener->pending.nr - index) * sizeof(*connection));
}

struct segment *listener_receive(struct listener *listener, pid_t *pid)
{
	accept_all(listener);
	for (size_t index = 0; index < listener->pending.nr;) {
		const struct connection *connection = &listener->pending.rows[index];
		int fd = receive_hello(listener, connection->fd);
		socklen_t size = sizeof(struct ucred);
		struct segment *segment;
		struct ucred peer = { 0 };

		/* The kernel reports the end if a hello and the close both land during the call. */
		if (fd == -EPIPE)
			fd = receive_hello(listener, connection->fd);
		if (fd == -EAGAIN && monotonic_ns() - connection->accepted_ns < HELLO_TIMEOUT_NS) {
			index++;
			continue;
		}
		getsockopt(connection->fd, SOL_SOCKET, SO_PEERCRED, &peer, &size);
		drop_pending(listener, index);
		segment = fd < 0 ? NULL : map_segment(fd);
		if (segment) {
			*pid = peer.pid;
			return segment;
		}
	}
	return NULL;
}

void listener_close(struct listener *listener)
{
	while (listener->pending.nr)
		drop_pending(listener, listener->pending.nr - 1);
	free(listener->pending.rows);
	if (listener->fd >= 0)
		close(listener->fd);
}
