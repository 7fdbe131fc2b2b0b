// SPDX-License-Identifier: GPL-2.0
/* Enters the kernel in different ways, each for a number of milliseconds of CPU time. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>

#include "common.h"

#define for_the_time() for (double end = cpu_seconds() + (double)number / 1e3; cpu_seconds() < end;)

static void allocates(void)
{
	for_the_time() for (int i = 0; i < 1000; i++) free(keep(malloc(8)));
}

static void faults(void)
{
	size_t size = 1 << 20;
	char *pages = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	check(pages != MAP_FAILED);
	for_the_time()
	{
		for (size_t at = 0; at < size; at += 4096)
			*(char *)keep(pages + at) = 1;
		check(!madvise(pages, size, MADV_DONTNEED));
	}
}

static void ignore(int signal)
{
	(void)signal;
}

/* Each of the timer's interrupts leaves the kernel a signal to deliver. */
static void is_interrupted(void)
{
	signal(SIGALRM, ignore);
	check(!setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 50 }, { 0, 50 } }, NULL));
	compute((double)number / 1e3);
}

int main(int argc, char **argv)
{
	static const struct scene scenes[] = { { "allocates", allocates },
					       { "faults", faults },
					       { "is_interrupted", is_interrupted },
					       { 0 } };

	return play(scenes, argc, argv);
}
