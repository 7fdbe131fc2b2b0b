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

#include "agent/filters.h"
#include "agent/syscall.h"
#include "allocators/allocator.h"
#include "base/clock.h"
#include "base/compiler.h"
#include "base/random.h"
#include "base/sizes.h"
#include "memperf/segment.h"

#pragma GCC visibility push(hidden)

#define __exported __attribute__((visibility("default")))
#define __tls __thread __attribute__((tls_model("initial-exec")))

#define CONTEXT_CACHE_BITS 9
#define CONTEXT_CACHE_SIZE (1 << CONTEXT_CACHE_BITS)
#define STATE_INHERITED (MEMPERF_CONTEXT_INHERITED << 16)
#define PROBE_WINDOW_PAGES 4096

/* A thread's private state. It reads as zero in a forked child. */
struct thread {
	struct slot *slot;	     /* NULL: calls take the slow path, which finds out why */
	uint32_t owner;		     /* the tid in its contexts; the same across fork() */
	uint8_t mark;		     /* that its blocks leave in the map when they are freed */
	uint16_t next_flushed;	     /* in @cache */
	uint32_t log_next, log_last; /* indexes of entries: a call may start up to the second */
	uint32_t log_step;	     /* 0 while entries are discarded */
	uint64_t random;
	/* By the entry that a new block replaces: CALL_REUSED, and STATE_INHERITED. */
	uint32_t history[MEMPERF_FIRST_CONTEXT];
	struct cached_context {
		uint64_t key;
		uint32_t call;
		uint32_t nr_calls; /* not yet in the segment */
	} cache[CONTEXT_CACHE_SIZE];
	/* These are too big for a coroutine's stack. */
	struct rusage usage;
	unsigned char residency[PROBE_WINDOW_PAGES];
};

/* process.c */
extern struct segment *segment; /* private and empty while the process has none to share */
extern struct image own_image;	/* which a forked child inherits */
void process_notice_fork(void);
bool process_attach(size_t size, bool is_new_thread);
void process_count_untimed(unsigned int type, size_t size);
void process_keep_slots(unsigned int nr);
bool is_own_session(char *const envp[]);

/* room.c */
#define ROOM_CHECK_BYTES (32UL << 20)
/* Gives the tables back unless there is ample room besides @size. The caller holds no leaf. */
void make_room(size_t size);

/* thread.c */
extern __tls struct thread *self;
/* For a call under way: self->slot vanishes if a signal handler forks in the middle of it. */
extern __tls struct slot *own_slot;
extern uint32_t call_phase; /* CALL_PARALLEL or 0 */
/* Inside a call that has no slot to say so. */
extern __tls bool in_untimed_call;
/* The states of this many threads are mapped at the start: @first. */
#define NR_FIRST_THREADS 32
void threads_init(struct thread *first);
void threads_reset(void);
void thread_attach_first(void);
struct thread *thread_attach(size_t size);
bool thread_wait(bool (*is_done)(const void *arg), const void *arg);
bool threads_wait_outside_agent(void);
void threads_give_back_slots(void);
void thread_publish(struct thread *thread);

/* context.c */
extern struct memperf_context *contexts;
bool contexts_init(void);
void contexts_publish(void);
uint8_t mark_take(void);
void mark_release(uint8_t mark);
void contexts_start_thread(struct thread *thread);
struct cached_context *context_for(struct thread *thread, uintptr_t caller, size_t size);
void contexts_flush(struct thread *thread, unsigned int nr);

/* image.c */
extern const struct allocator *known_allocator; /* NULL: the program has another */
void image_describe(struct image *image, char **argv, char **envp);
void image_note_mallopt(int parameter, int value);

/* stack.c */
void stack_sample(struct slot *slot, uint32_t call, bool from_probe);
void stack_start_trace(void);

/* exec.c */
const char *env_value(char *const envp[], const char *name);

#pragma GCC visibility pop

static inline size_t small_size(size_t size)
{
	return (size + 7) & ~7UL;
}

/* What the map and the counters take a block's size to be. */
static inline size_t counted_size(size_t size)
{
	return size <= MEMPERF_SMALL_MAX ? small_size(size) : size;
}

/* Past MEMPERF_SMALL_MAX, one context serves a whole size class. */
static inline uint64_t context_key(uintptr_t caller, size_t size)
{
	return caller << 11 | (size <= MEMPERF_SMALL_MAX ? small_size(size) :
							   MEMPERF_SMALL_MAX + size_class_of(size));
}

static inline struct cached_context *cached_context(struct thread *thread, uint64_t key)
{
	return &thread->cache[(uint32_t)key * 0x61c88647U >> (32 - CONTEXT_CACHE_BITS)];
}

#endif
