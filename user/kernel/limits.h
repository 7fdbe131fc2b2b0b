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

#endif
