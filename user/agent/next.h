/* SPDX-License-Identifier: GPL-2.0 */
/* The definitions that the program would have used without the agent. */
#ifndef AGENT_NEXT_H
#define AGENT_NEXT_H

#include <malloc.h>
#include <pthread.h>
#include <spawn.h>
#include <unistd.h>

#include "agent/agent.h"
#include "allocators/known.h"

enum entry_point {
#define NAME(name) ENTRY_##name,
#include "agent/entry_names.h"
	NR_ENTRY_POINTS
};

#pragma GCC visibility push(hidden)

extern void *next[NR_ENTRY_POINTS];

extern struct next_libc {
	typeof(execve) *execve;
	typeof(execvpe) *execvpe;
	typeof(fexecve) *fexecve;
	typeof(posix_spawn) *posix_spawn;
	typeof(posix_spawnp) *posix_spawnp;
	typeof(pthread_join) *pthread_join;
	typeof(mallopt) *mallopt;
	typeof(syscall) *syscall;
	int (*prctl)(int option, ...);
	void (*longjmp)(void *target, int value);
	void (*_longjmp)(void *target, int value);
	void (*siglongjmp)(void *target, int value);
	void (*__longjmp_chk)(void *target, int value);
} next_libc;

extern const char *agent_path;
extern bool stands_aside; /* the program is not one that can be recorded */

bool next_resolve(void);
void *global_symbol(const char *name);
const char *entry_name(enum entry_point entry);
bool is_followed(enum entry_point entry);

void *bootstrap_alloc(size_t size);
bool bootstrap_owns(uintptr_t block);

/* withdraw.c */
void withdraw_entry_points(void);

#pragma GCC visibility pop

#endif
