// SPDX-License-Identifier: GPL-2.0
/* Has an allocator linked in. */
#include "common.h"

static _Alignas(16) char arena[1 << 20];
static size_t used;

void *malloc(size_t size)
{
	void *block = arena + used;

	used += (size + 15) & ~15UL;
	check(used <= sizeof(arena));
	return block;
}

void *calloc(size_t count, size_t size)
{
	return keep(malloc(count * size));
}

void free(void *block)
{
	(void)block;
}

int main(void)
{
	compute(0.1);
	puts("done");
	return 0;
}
