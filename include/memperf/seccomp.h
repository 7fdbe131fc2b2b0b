/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMPERF_SECCOMP_H
#define MEMPERF_SECCOMP_H

#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

/* How many filters this process runs under. Makes only calls that the loader has made. */
static inline uint64_t seccomp_nr_filters(void)
{
	static const char field[] = "\nSeccomp_filters:\t";
	int fd = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
	char status[4096] = { 0 };
	const char *digit;
	uint64_t nr = 0;

	if (fd < 0)
		return 0;
	digit = read(fd, status, sizeof(status) - 1) > 0 ? strstr(status, field) : NULL;
	close(fd);
	for (digit = digit ? digit + strlen(field) : ""; *digit >= '0' && *digit <= '9'; digit++)
		nr = nr * 10 + (*digit - '0');
	return nr;
}

#endif
