/* SPDX-License-Identifier: GPL-2.0 */
/* Allocators of which only the kind can be told. */
#ifndef ALLOCATORS_NAMELESS_H
#define ALLOCATORS_NAMELESS_H

#include "allocators/allocator.h"

static const struct allocator sanitizer_malloc = {
	.name = "a sanitizer's malloc",
	.mark_pattern = "__interceptor_malloc",
};

static const struct allocator own_malloc = {
	.name = "its own malloc",
	.mark_pattern = "malloc",
};

#endif
