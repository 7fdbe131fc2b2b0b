// SPDX-License-Identifier: GPL-2.0
/* Recognises the code that ends at a sampled address by its bytes. */
#include <string.h>

#include "base/none.h"
#include "x86/idioms.h"

/* A system call's wrapper loads its number within this many bytes. */
#define WRAPPER_CODE_BYTES 32

bool follows_pause(const struct code_window *code)
{
	return code->size >= 2 && !memcmp(code->bytes + code->size - 2, "\xf3\x90", 2);
}

/* Samples lack the number. Looks back for "mov $number, %eax" from the syscall instruction. */
long syscall_number(const struct code_window *code)
{
	if (code->size < WRAPPER_CODE_BYTES ||
	    memcmp(code->bytes + code->size - 2, "\x0f\x05", 2) != 0)
		return NONE;
	for (size_t back = 7; back <= WRAPPER_CODE_BYTES; back++) {
		const uint8_t *bytes = code->bytes + code->size - back;

		if (bytes[0] == 0xb8 && !bytes[3] && !bytes[4])
			return bytes[1] | bytes[2] << 8;
	}
	return NONE;
}
