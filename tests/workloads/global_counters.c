// SPDX-License-Identifier: GPL-2.0
/*
 * Two threads each update their own global, and the two lie on one line.
 *
 * The allocator is innocent: the false sharing is not on the heap.
 */
#include "tally.h"

/* Alone in a section, so that the linker keeps them together. */
#define TOGETHER __attribute__((section(".data.counters")))

/* In whatever order they lie, the middle one shares a line with another. */
static struct counter received TOGETHER;
static struct counter sent TOGETHER;
static struct counter dropped TOGETHER;

int main(int argc, char **argv)
{
	struct counter *all[] = { &received, &sent, &dropped, &received };
	long events = scaled(argc, argv, 9000000);

	for (int i = 0; i < 3; i++)
		if (on_one_line(all[i], all[i + 1]))
			return print_checksum(run_workers(count_events, &all[i], events));
	errx(1, "the linker put each counter on a line of its own");
}
