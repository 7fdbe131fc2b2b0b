/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How fast this core runs ordinary code just now. That halves while another
 * thread shares the core, as one of another virtual machine may.
 */
#ifndef X86_PACE_H
#define X86_PACE_H

#include <stdint.h>

/* Long enough for a time stamp counter that counts in steps of 10 ns. */
#define PACE_ROUNDS 256

static inline uint64_t read_ticks(void)
{
	uint32_t low, high;

	__asm__ volatile("lfence; rdtsc; lfence" : "=a"(low), "=d"(high));
	return (uint64_t)high << 32 | low;
}

/*
 * Rounds of a fixed loop for each tick. It takes a third of a microsecond. Like an allocator's
 * fast path, it has loads, stores and branches that do not wait for each other, and misses no
 * cache: so it slows down as much as a call does.
 */
static inline double measure_pace(void)
{
	uint64_t words[4] = { 0 }, a = 0, b = 0, c = 0, rounds = PACE_ROUNDS;
	uint64_t start = read_ticks();

	__asm__ volatile(
		".p2align 6; 1: .rept 4\n"
		"mov (%[words]), %[a]; mov 8(%[words]), %[b]; lea 8(%[a], %[b]), %[c]\n"
		"test %[a], %[a]; jnz 2f; mov %[c], 16(%[words]); inc %[b]; xor %[c], %[a]\n"
		".endr; dec %[rounds]; jnz 1b; 2:"
		: [a] "+&r"(a), [b] "+&r"(b), [c] "+&r"(c), [rounds] "+&r"(rounds)
		: [words] "r"(words)
		: "cc", "memory");
	return (double)PACE_ROUNDS / (double)((read_ticks() - start) | 1);
}

#endif
