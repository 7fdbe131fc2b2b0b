// SPDX-License-Identifier: GPL-2.0
/* The table of allocators. It is compiled into the agent too. */
#include <string.h>

#include "allocators/known.h"

const struct allocator *const allocators[] = { KNOWN_ALLOCATORS, NULL };
const struct allocator *const default_allocator = &glibc;

const struct allocator *allocator_named(const char *name)
{
	for_each_allocator(allocator)
		if (name && !strcmp(name, allocator->name))
			return allocator;
	return NULL;
}
