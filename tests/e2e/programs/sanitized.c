// SPDX-License-Identifier: GPL-2.0
/* Gives each sanitizer options of its own, and leaks. */
#include <sys/mman.h>

#include "common.h"

#define OPTIONS(name)                                \
	const char *__##name##_default_options(void) \
	{                                            \
		return "exitcode=42";                \
	}

OPTIONS(asan)
OPTIONS(tsan)
#ifndef __SANITIZE_ADDRESS__
OPTIONS(lsan)
#endif

int main(void)
{
	for (int i = 0; i < 100; i++)
		keep(malloc(100));
#ifdef __SANITIZE_ADDRESS__
	/* It ignores this call, and the kernel would refuse it. */
	check(!mlockall(0));
#endif
	puts("done");
	return fflush(stdout);
}
