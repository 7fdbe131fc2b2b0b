/* SPDX-License-Identifier: GPL-2.0 */
/* musl's allocator. The agent does not load there, and it has no settings. */
#ifndef ALLOCATORS_MUSL_H
#define ALLOCATORS_MUSL_H

#include "allocators/allocator.h"

static const struct allocator musl = {
	.name = "musl",
	.libc_pattern = "*@(/ld-musl-*|/libc.musl-*|musl*/libc.so)",
	.mark_pattern = "__@(libc_malloc_impl|malloc_alloc_meta)",
	.code_pattern = "__?(libc_)malloc_*",
};

#endif
