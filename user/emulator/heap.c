// SPDX-License-Identifier: GPL-2.0
/* An allocator that never frees, in addresses that the process does not use and that read as 0. */
#include "emulator/heap.h"

/* Larger blocks all lie in one place, past the others: what is in them seldom steers the code. */
#define MAX_OWN_BYTES (64 * KIB)

static uint64_t used_bytes;

void heap_forget(void)
{
	used_bytes = 0;
}

static bool is_fresh(uint64_t block)
{
	return block - FRESH_START < used_bytes;
}

/* Its size is kept in the word before it. 0 if there is no room. */
static uint64_t allocate(uc_engine *engine, struct steps *steps, uint64_t size)
{
	uint64_t block = FRESH_START + used_bytes + FRESH_HEADER_BYTES;

	if (size > MAX_OWN_BYTES)
		return FRESH_START + FRESH_BYTES;
	if (fresh_stride(size) > FRESH_BYTES - used_bytes ||
	    !memory_write(engine, block - sizeof(size), &size, sizeof(size)))
		return 0;
	used_bytes += fresh_stride(size);
	add_step(steps, size, STEP_ALLOCATION);
	return block;
}

/* The size of one of the process's own blocks is not known, and @guess stands for it. */
static uint64_t size_of(uc_engine *engine, uint64_t block, uint64_t guess)
{
	uint64_t size;

	return is_fresh(block) && memory_read(engine, &size, block - sizeof(size), sizeof(size)) ?
		       size :
		       guess;
}

static uint64_t reallocate(uc_engine *engine, struct steps *steps, uint64_t old, uint64_t size)
{
	uint64_t kept = old ? MIN(size, size_of(engine, old, size)) : 0, block;
	uint8_t bytes[PAGE_BYTES];

	if (kept > MAX_OWN_BYTES)
		return old;
	block = allocate(engine, steps, size);
	for (uint64_t done = 0; block && done < kept; done += sizeof(bytes))
		if (!memory_read(engine, bytes, old + done, MIN(kept - done, sizeof(bytes))) ||
		    !memory_write(engine, block + done, bytes, MIN(kept - done, sizeof(bytes))))
			return 0;
	return block;
}

bool run_heap_function(uc_engine *engine, struct steps *steps, enum emulated_function function,
		       const uint64_t arguments[static 3], uint64_t *result)
{
	switch (function) {
	case EMULATED_malloc:
	case EMULATED__Znwm:
	case EMULATED__Znam:
	case EMULATED__ZnwmRKSt9nothrow_t:
	case EMULATED__ZnamRKSt9nothrow_t:
		*result = allocate(engine, steps, arguments[0]);
		return *result;
	case EMULATED_calloc:
		*result = allocate(engine, steps, arguments[0] * arguments[1]);
		return *result;
	case EMULATED_realloc:
		*result = reallocate(engine, steps, arguments[0], arguments[1]);
		return *result;
	case EMULATED_malloc_usable_size:
		*result = size_of(engine, arguments[0], FRESH_HEADER_BYTES);
		return true;
	default:
		return true;
	}
}
