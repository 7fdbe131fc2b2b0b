/* SPDX-License-Identifier: GPL-2.0 */
/* This process's resource limits. */
#ifndef KERNEL_LIMITS_H
#define KERNEL_LIMITS_H

#include <sys/resource.h>

/* Watching a thread takes several descriptors. A command must not inherit the higher limit. */
static inline void raise_descriptor_limit(void)
{
	struct rlimit files;

	if (!getrlimit(RLIMIT_NOFILE, &files))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
}

/* The bytes that this process may map, by the lower of "ulimit -v" and "ulimit -d". */
static inline rlim_t memory_limit(void)
{
	struct rlimit space = { 0 }, data = { 0 };

	getrlimit(RLIMIT_AS, &space);
	getrlimit(RLIMIT_DATA, &data);
	return space.rlim_cur < data.rlim_cur ? space.rlim_cur : data.rlim_cur;
}

#endif
