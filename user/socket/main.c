// SPDX-License-Identifier: GPL-2.0
/*
 * memperf-socket: open a generic netlink socket, and send it over standard input.
 *
 * The module asks whether a socket was opened with CAP_PERFMON. Given that as a
 * file capability, this program lets its users reach the module without ever
 * holding the capability, with which perf_event_open() would watch anybody. It
 * reads no input, argument or environment variable.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <linux/netlink.h>

static int send_descriptor(int channel, int fd)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(fd))];
	} control = { .bytes = { 0 } };
	char byte = 0;
	struct iovec data = { .iov_base = &byte, .iov_len = 1 };
	struct msghdr message = {
		.msg_iov = &data,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};

	control.header.cmsg_level = SOL_SOCKET;
	control.header.cmsg_type = SCM_RIGHTS;
	control.header.cmsg_len = CMSG_LEN(sizeof(fd));
	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	return sendmsg(channel, &message, MSG_NOSIGNAL) < 0 ? -1 : 0;
}

int main(void)
{
	struct sockaddr_nl any_port = { .nl_family = AF_NETLINK };
	int fd = socket(AF_NETLINK, SOCK_RAW, NETLINK_GENERIC);

	/* A socket of root's may watch every process. */
	if (geteuid() != getuid()) {
		fputs("memperf-socket must not be setuid: use setcap cap_perfmon=ep\n", stderr);
		return EXIT_FAILURE;
	}
	if (fd < 0 || bind(fd, (struct sockaddr *)&any_port, sizeof(any_port))) {
		perror("memperf-socket: cannot open a generic netlink socket");
		return EXIT_FAILURE;
	}
	if (send_descriptor(STDIN_FILENO, fd)) {
		perror("memperf-socket is for memperf-run to start: standard input");
		return EXIT_FAILURE;
	}
	return EXIT_SUCCESS;
}
