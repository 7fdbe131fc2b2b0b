// SPDX-License-Identifier: GPL-2.0
/* Finds the allocator behind the agent, without touching its heap. */
#include <dlfcn.h>
#include <errno.h>

#include "agent/next.h"

void *next[NR_ENTRY_POINTS];
struct next_libc next_libc;
const char *agent_path;

static enum { UNRESOLVED, IN_LOADER, RESOLVED } progress;

static const char names[NR_ENTRY_POINTS][40] = {
#define ALLOC(name, ...) #name,
#define HOT_ALLOC ALLOC
#define STORE ALLOC
#define RESIZE ALLOC
#define FREE ALLOC
#define HOT_FREE ALLOC
#include "agent/entry_points.h"
};

/* dlsym() allocates a message for each missing name. Never reused, so always zero. */
static _Alignas(16) char pool[64 * 1024];
static size_t pool_used;

void *bootstrap_alloc(size_t size)
{
	void *block = pool + pool_used;

	if (size >= sizeof(pool) - pool_used)
		return NULL;
	pool_used += (size + 15) & ~15UL;
	return block;
}

bool bootstrap_owns(uintptr_t block)
{
	return block - (uintptr_t)pool < sizeof(pool);
}

const char *entry_name(enum entry_point entry)
{
	return names[entry];
}

static void resolve(void)
{
	Dl_info agent;

	for (int entry = 0; entry < NR_ENTRY_POINTS; entry++)
		next[entry] = dlsym(RTLD_NEXT, names[entry]);
	/* These succeed, which leaves dlerror() clean. */
	next_libc.execve = dlsym(RTLD_NEXT, "execve");
	next_libc.execvpe = dlsym(RTLD_NEXT, "execvpe");
	next_libc.fexecve = dlsym(RTLD_NEXT, "fexecve");
	next_libc.posix_spawn = dlsym(RTLD_NEXT, "posix_spawn");
	next_libc.posix_spawnp = dlsym(RTLD_NEXT, "posix_spawnp");
	next_libc.pthread_join = dlsym(RTLD_NEXT, "pthread_join");
	next_libc.mallopt = dlsym(RTLD_NEXT, "mallopt");
	agent_path = dladdr(&agent_path, &agent) ? agent.dli_fname : NULL;
	withdraw_missing_entry_points();
}

/*
 * Resolves everything once, before the program has a second thread. Returns
 * false to the calls that the loader makes during a look-up.
 */
bool next_resolve(void)
{
	if (unlikely(READ_ONCE(progress) == UNRESOLVED)) {
		int saved_errno = errno;

		WRITE_ONCE(progress, IN_LOADER);
		resolve();
		WRITE_ONCE(progress, RESOLVED);
		errno = saved_errno;
	}
	return READ_ONCE(progress) == RESOLVED;
}

/* Only during start-up. */
void *global_symbol(const char *name)
{
	void *symbol;

	WRITE_ONCE(progress, IN_LOADER);
	symbol = dlsym(RTLD_DEFAULT, name);
	if (!symbol)
		dlsym(RTLD_DEFAULT, "malloc"); /* drops the error */
	WRITE_ONCE(progress, RESOLVED);
	return symbol;
}
