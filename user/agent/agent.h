/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The preloaded agent. It runs inside someone else's program, at any moment
 * and on any stack: no heap, stdio, signals, threads or locks, and errno stays
 * as the allocator left it.
 */
#ifndef AGENT_AGENT_H
#define AGENT_AGENT_H

#include <stdbool.h>
#include <stddef.h>

#include "memperf/compiler.h"
#include "memperf/segment.h"

#pragma GCC visibility push(hidden)

#define __exported __attribute__((visibility("default")))
#define __tls __thread __attribute__((tls_model("initial-exec")))

#define CONTEXT_CACHE_BITS 9
#define PROBE_WINDOW_PAGES 4096

/* A thread's private state. It reads as zero in a forked child. */
struct thread {
	struct slot *slot;  /* NULL: calls take the slow path, which finds out why */
	uint32_t owner;	    /* the tid in its contexts; the same across fork() */
	uint32_t nr_births; /* of small blocks */
	uint64_t random;
	struct cached_context {
		uint64_t key;
		uint32_t call;
	} cache[1 << CONTEXT_CACHE_BITS];
	unsigned char residency[PROBE_WINDOW_PAGES]; /* too big for a coroutine's stack */
};

/* process.c */
extern struct segment *segment;
bool process_attach(void);
bool is_own_session(char *const envp[]);
void *map_private(size_t size);
void *map_wiped_on_fork(size_t size);

/* thread.c */
extern __tls struct thread *self;
/* For a call under way: self->slot vanishes if a signal handler forks in the middle of it. */
extern __tls struct slot *own_slot;
extern uint32_t call_phase; /* CALL_PARALLEL or 0 */
void threads_init(void);
void threads_reset(void);
struct thread *thread_attach(void);
void thread_after_fork(void);
void thread_publish_usage(struct slot *slot);

/* context.c */
bool contexts_init(void);
uint32_t context_call(struct thread *thread, uintptr_t caller, size_t size);

/* image.c */
void image_describe(struct image *image, char **argv, char **envp);

/* sandbox.c */
extern bool sandboxed;

/* stack.c */
void stack_sample(struct slot *slot, uint32_t call, bool from_probe);

/* exec.c */
const char *env_value(char *const envp[], const char *name);

#pragma GCC visibility pop

static inline bool may_probe(void)
{
	return !sandboxed && segment->image.can_probe;
}

static inline size_t small_size(size_t size)
{
	return (size + 7) & ~7UL;
}

/* @size is a small_size(), or past MEMPERF_SMALL_MAX a stand-in for the size class. */
static inline uint64_t context_key(uintptr_t caller, size_t size)
{
	return caller << 11 | size;
}

static inline uint64_t hash_bits(uint64_t key, unsigned int bits)
{
	return key * 0x9e3779b97f4a7c15ULL >> (64 - bits);
}

static inline struct cached_context *cached_context(struct thread *thread, uint64_t key)
{
	return &thread->cache[hash_bits(key, CONTEXT_CACHE_BITS)];
}

#endif
