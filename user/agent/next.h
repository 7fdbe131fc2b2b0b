/* SPDX-License-Identifier: GPL-2.0 */
/* The definitions that the program would have used without the agent. */
#ifndef AGENT_NEXT_H
#define AGENT_NEXT_H

#include <malloc.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/mman.h>
#include <unistd.h>

#include "agent/agent.h"
#include "allocators/known.h"

enum entry_point {
#define NAME(name) ENTRY_##name,
#include "agent/entry_names.h"
	NR_ENTRY_POINTS
};

typedef void jump_function(void *target, int value);
typedef int prctl_function(int option, ...);
typedef void init_function(void);

/* What else the agent stands in front of. */
#define LIBC_WRAPPERS(X)                      \
	X(typeof(execve), execve)             \
	X(typeof(execvpe), execvpe)           \
	X(typeof(fexecve), fexecve)           \
	X(typeof(posix_spawn), posix_spawn)   \
	X(typeof(posix_spawnp), posix_spawnp) \
	X(typeof(pthread_join), pthread_join) \
	X(typeof(mmap), mmap)                 \
	X(typeof(mmap), mmap64)               \
	X(typeof(mlockall), mlockall)         \
	X(typeof(syscall), syscall)           \
	X(prctl_function, prctl)              \
	X(jump_function, longjmp)             \
	X(jump_function, _longjmp)            \
	X(jump_function, siglongjmp)          \
	X(jump_function, __longjmp_chk)       \
	X(init_function, __asan_init)

/* A wrapper's number is its enum entry_point, or comes after those. */
#define AS_NUMBER(type, name) LIBC_##name,
#define AS_POINTER(type, name) type *name;
enum {
	LIBC_WRAPPERS(AS_NUMBER) NR_LIBC_WRAPPERS
};
#define NR_WRAPPERS (NR_ENTRY_POINTS + NR_LIBC_WRAPPERS)

#pragma GCC visibility push(hidden)

extern void *next[NR_ENTRY_POINTS];

extern union next_libc {
	struct {
		LIBC_WRAPPERS(AS_POINTER)
	};
	void *all[NR_LIBC_WRAPPERS];
} next_libc;

extern const char *agent_path;
extern const void *libc_code; /* an address in glibc; NULL under another libc */
extern const struct r_debug *loader_state;
extern bool stands_aside; /* the program is not one that can be recorded */

bool next_resolve(void);
const char *wrapper_name(int wrapper);
void *wrapped_function(int wrapper);
bool is_wanted(int wrapper);

void *bootstrap_alloc(size_t size);
bool bootstrap_owns(uintptr_t block);

/* withdraw.c */
void withdraw_wrappers(void);
void redirect_libc(const char *name, const void *from, const void *to);

#pragma GCC visibility pop

#endif
