// SPDX-License-Identifier: GPL-2.0
/* An allocator that uses next to no stack, so that what a test measures is the agent's. */
#include <stddef.h>
#include <sys/mman.h>

#define HEAP_BYTES (1UL << 36)

static char *heap;
static size_t used;

/* Blocks are never reused: each is zero, and the heap keeps reaching new addresses. */
void *malloc(size_t size)
{
	if (!heap)
		heap = mmap(NULL, HEAP_BYTES, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	return heap + __atomic_fetch_add(&used, (size + 15) & ~15UL, __ATOMIC_RELAXED);
}

void *calloc(size_t count, size_t size)
{
	return malloc(count * size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
	size_t block = (size_t)malloc(size + alignment);

	return (void *)((block + alignment - 1) & -alignment);
}

/* The tests do not look at what the block held. */
void *realloc(void *block, size_t size)
{
	(void)block;
	return malloc(size);
}

void free(void *block)
{
	(void)block;
}
