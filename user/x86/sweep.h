/* SPDX-License-Identifier: GPL-2.0 */
#ifndef X86_SWEEP_H
#define X86_SWEEP_H

#include "x86/decode.h"

/* The tight loops that lose most to a conflict are shorter than this. */
#define MAX_LOOP_BYTES 128

/* The code on either side of an access. */
struct loop_window {
	uint8_t bytes[2 * MAX_LOOP_BYTES];
};

/*
 * Whether each pass of the loop around the access loads a new pointer, and then goes the same
 * *@offset from it. That is how a column of a matrix is read.
 */
bool find_sweep(const struct loop_window *code, const uint64_t registers[static NR_REGISTERS],
		uint64_t *offset);

#endif
