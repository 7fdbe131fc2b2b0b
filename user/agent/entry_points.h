/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Every allocator function that the agent stands in front of. Included once
 * for each use of the list, after allocators/known.h.
 *
 * All arguments are words, named a to f by position.
 *
 *   ALLOC(name, kind, size)	returns a new block
 *   STORE(name, size)		stores one in *a and returns 0
 *   RESIZE(name, block, size, how)
 *   FREE(name, kind)		frees a
 *   UPKEEP(name)		trims, tunes or measures the heap
 *
 * The HOT_ forms also have an inlined fast path. They take up to two
 * arguments, and HOT_RESIZE has those of realloc().
 */

/* C */
HOT_ALLOC(malloc, CALL_MALLOC, a)
HOT_FREE(free, CALL_FREE)
HOT_ALLOC(calloc, CALL_CALLOC, product(a, b))
HOT_RESIZE(realloc)
RESIZE(reallocarray, a, product(b, c), RESIZE_MOVES)
RESIZE(reallocf, a, b, RESIZE_CONSUMES)
ALLOC(aligned_alloc, CALL_ALIGNED, b)
ALLOC(memalign, CALL_ALIGNED, b)
ALLOC(valloc, CALL_ALIGNED, a)
ALLOC(pvalloc, CALL_ALIGNED, a)
STORE(posix_memalign, c)
FREE(free_sized, CALL_FREE)
FREE(free_aligned_sized, CALL_FREE)
FREE(cfree, CALL_FREE)
UPKEEP(mallopt)
UPKEEP(mallinfo)

/* C++: new and new[], then delete and delete[]; plain, sized, nothrow and aligned */
HOT_ALLOC(_Znwm, CALL_NEW, a)
HOT_ALLOC(_Znam, CALL_NEW, a)
ALLOC(_ZnwmRKSt9nothrow_t, CALL_NEW, a)
ALLOC(_ZnamRKSt9nothrow_t, CALL_NEW, a)
ALLOC(_ZnwmSt11align_val_t, CALL_NEW, a)
ALLOC(_ZnamSt11align_val_t, CALL_NEW, a)
ALLOC(_ZnwmSt11align_val_tRKSt9nothrow_t, CALL_NEW, a)
ALLOC(_ZnamSt11align_val_tRKSt9nothrow_t, CALL_NEW, a)
HOT_FREE(_ZdlPv, CALL_DELETE)
HOT_FREE(_ZdaPv, CALL_DELETE)
HOT_FREE(_ZdlPvm, CALL_DELETE)
HOT_FREE(_ZdaPvm, CALL_DELETE)
FREE(_ZdlPvRKSt9nothrow_t, CALL_DELETE)
FREE(_ZdaPvRKSt9nothrow_t, CALL_DELETE)
FREE(_ZdlPvSt11align_val_t, CALL_DELETE)
FREE(_ZdaPvSt11align_val_t, CALL_DELETE)
FREE(_ZdlPvmSt11align_val_t, CALL_DELETE)
FREE(_ZdaPvmSt11align_val_t, CALL_DELETE)
FREE(_ZdlPvSt11align_val_tRKSt9nothrow_t, CALL_DELETE)
FREE(_ZdaPvSt11align_val_tRKSt9nothrow_t, CALL_DELETE)

KNOWN_ENTRY_POINTS
