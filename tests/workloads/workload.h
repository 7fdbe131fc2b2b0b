/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What every workload needs. Each takes one optional argument, a factor on the
 * amount of work, and prints a checksum that is the same under any allocator.
 */
#ifndef WORKLOAD_H
#define WORKLOAD_H

#include <err.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

/* Keeps every scaled count and size far inside a long. */
#define MAX_SCALE 1e6

/* @count times the command line's scale, and at least 1. */
static inline long scaled(int argc, char **argv, long count)
{
	double scale;
	char *end;

	if (argc < 2)
		return count;
	scale = strtod(argv[1], &end);
	if (argc > 2 || *end || !(scale > 0 && scale <= MAX_SCALE))
		errx(2, "usage: %s [SCALE], with SCALE above 0 and at most %.0f", argv[0],
		     MAX_SCALE);
	count = (long)((double)count * scale);
	return count ? count : 1;
}

/* Takes the result, not the size, so that the caller remains the allocation's site. */
static inline void *checked(void *block)
{
	if (!block)
		errx(1, "out of memory");
	return block;
}

/* Knuth's MMIX generator; only the high bits are any good. */
static inline uint32_t next_random(uint64_t *state)
{
	*state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (uint32_t)(*state >> 32);
}

/* The program's own work: @steps dependent steps, a nanosecond or two each, in registers. */
static inline uint64_t digest(uint64_t hash, long steps)
{
	while (steps--)
		hash = (hash ^ (hash >> 29)) * 0x9e3779b97f4a7c15ULL + 1;
	return hash;
}

/* Makes the compiler keep the stores to @block. */
static inline void publish(const void *block)
{
	__asm__ volatile("" : : "r"(block) : "memory");
}

static inline pthread_t start_thread(void *(*run)(void *), void *arg)
{
	pthread_t thread;
	int error = pthread_create(&thread, NULL, run, arg);

	if (error)
		errx(1, "cannot start a thread: %s", strerror(error));
	return thread;
}

static inline int print_checksum(uint64_t sum)
{
	printf("%016" PRIx64 "\n", sum);
	return 0;
}

#endif
