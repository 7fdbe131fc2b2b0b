/* SPDX-License-Identifier: GPL-2.0 */
#ifndef X86_STACK_COPY_H
#define X86_STACK_COPY_H

#include <stddef.h>
#include <stdint.h>

/* A thread's registers, and its stack from @sp up. */
struct stack_copy {
	uint64_t ip, sp, bp;
	const uint8_t *bytes;
	size_t size;
};

#endif
