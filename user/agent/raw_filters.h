/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Recognises machine code that installs a seccomp filter with a syscall
 * instruction of its own. The agent cannot decode instructions, so it goes by
 * their bytes: the number of seccomp() or prctl() is moved into a register, and
 * a syscall instruction follows, there or in the function that is called next.
 */
#ifndef AGENT_RAW_FILTERS_H
#define AGENT_RAW_FILTERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A module's executable segment, where it is mapped. */
struct code {
	const uint8_t *start, *end;
};

/* Successive parts must overlap by this much. */
#define CODE_OVERLAP 32

#pragma GCC visibility push(hidden)

/* Searches the @size bytes at @offset of @code, reading most of them from @copy. */
bool installs_raw_filter(const struct code *code, size_t offset, const uint8_t *copy, size_t size);

#pragma GCC visibility pop

#endif
