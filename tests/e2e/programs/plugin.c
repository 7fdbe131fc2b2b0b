// SPDX-License-Identifier: GPL-2.0
/* A library. Its one function is named by WORK, so that two builds can be told apart. */
#include "common.h"

#ifndef WORK
#define WORK work
#endif

static __thread char scratch[100000]; /* too large for static TLS: the loader allocates it */

static __attribute__((noinline)) void WORK(double seconds)
{
	for (double end = cpu_seconds() + seconds; cpu_seconds() < end;)
		for (int i = 0; i < 1000; i++)
			free(keep(malloc(100000)));
}

void run(double seconds)
{
	keep(scratch);
	WORK(seconds);
	mark(1);
}

/* Names that allocators also use. */
long tc_delete(long key)
{
	return key + 1;
}

double mi_strdup(long not_a_string, double factor)
{
	return (double)not_a_string * factor;
}
