/* SPDX-License-Identifier: GPL-2.0 */
#ifndef X86_DECODE_H
#define X86_DECODE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "x86/registers.h"

/* Decoding forwards from this far back has nearly always fallen into step. */
#define CODE_WINDOW_BYTES 64

/* The code that ends at a sampled address. */
struct code_window {
	uint8_t bytes[CODE_WINDOW_BYTES];
	size_t size;
	uint64_t ip;
};

enum decoding {
	DECODED_NO_ACCESS, /* or one to the stack or to thread-local storage */
	DECODED_ACCESS,
	DECODED_ADDRESS_LOST,
	DECODED_NOTHING,
};

struct decoded_access {
	uint64_t ip;
	uint64_t address;
	unsigned int
		width; /* bytes; 0: the address is only near the access, or is what it loaded */
	bool reads, writes;
	bool locked;
	uint64_t source; /* where the instructions before it loaded its pointer from; 0: not seen */

	/* A load that overwrote that pointer had read @value from this far past it. */
	struct {
		uint64_t offset, value;
		unsigned int width; /* 0: it is no such load */
	} lost;
};

/* An interrupt waits for the oldest instruction, so a sample names the one after a stall. */
enum decoding decode_last_access(const struct code_window *code,
				 const uint64_t registers[static NR_REGISTERS],
				 struct decoded_access *access);

#define MAX_INSTRUCTION_BYTES 15

/*
 * The length of an instruction with a VEX or EVEX prefix, or 0 if it is none. Fills in the access
 * that it is about to make, whose width is 0 if there is none.
 */
size_t decode_vector_instruction(const uint8_t code[static MAX_INSTRUCTION_BYTES], uint64_t ip,
				 const uint64_t registers[static NR_REGISTERS],
				 struct decoded_access *access);

#endif
