// SPDX-License-Identifier: GPL-2.0
/* Finds the allocator behind the agent, without touching its heap. */
#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#include "agent/next.h"

void *next[NR_ENTRY_POINTS];
struct next_libc next_libc;
const char *agent_path;
bool stands_aside;

extern const char *gnu_get_libc_version(void) __attribute__((weak));
#pragma weak dlvsym

static bool is_foreign[NR_ENTRY_POINTS];

static enum {
	UNRESOLVED,
	IN_LOADER,
	RESOLVED
} progress;

static const char names[NR_ENTRY_POINTS][40] = {
#define NAME(name) #name,
#include "agent/entry_names.h"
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

bool is_followed(enum entry_point entry)
{
	return !stands_aside && next[entry] && !is_foreign[entry];
}

/* Other libraries have names such as tc_delete() and mi_free() too. */
static void find_foreign_names(void)
{
	for_each_allocator(allocator) {
		if (!allocator->prefix || dlsym(RTLD_NEXT, allocator->symbol))
			continue;
		for (int entry = 0; entry < NR_ENTRY_POINTS; entry++)
			is_foreign[entry] |= !strncmp(names[entry], allocator->prefix,
						      strlen(allocator->prefix));
	}
}

static void *find_by_version(const char *name)
{
	return dlvsym(RTLD_NEXT, name,
		      strcmp(name, "aligned_alloc") ? "GLIBC_2.2.5" : "GLIBC_2.16");
}

/* dlsym() passes over libc_malloc_debug.so, whose symbols have no default version. */
static bool has_debug_malloc(void)
{
	void *found = dlsym(RTLD_NEXT, "malloc");
	Dl_info owner, libc;

	return gnu_get_libc_version && find_by_version("malloc") != found &&
	       dladdr(found, &owner) && dladdr(gnu_get_libc_version, &libc) &&
	       owner.dli_fbase == libc.dli_fbase;
}

static void *find_next(const char *name, bool by_version)
{
	return (by_version ? find_by_version(name) : NULL) ?: dlsym(RTLD_NEXT, name);
}

static void resolve(void)
{
	bool by_version = has_debug_malloc();
	Dl_info agent;

	for (int entry = 0; entry < NR_ENTRY_POINTS; entry++)
		next[entry] = find_next(names[entry], by_version);
	find_foreign_names();
	/* A sanitizer's reports and suppressions go by the stack that it finds in malloc(). */
	stands_aside = !gnu_get_libc_version || dlsym(RTLD_DEFAULT, "__sanitizer_get_heap_size");
	next_libc.mallopt = find_next("mallopt", by_version);
	next_libc.__longjmp_chk = dlsym(RTLD_NEXT, "__longjmp_chk");
	/* These succeed in any libc, which leaves dlerror() clean. */
	next_libc.longjmp = dlsym(RTLD_NEXT, "longjmp");
	next_libc._longjmp = dlsym(RTLD_NEXT, "_longjmp");
	next_libc.siglongjmp = dlsym(RTLD_NEXT, "siglongjmp");
	next_libc.syscall = dlsym(RTLD_NEXT, "syscall");
	next_libc.prctl = dlsym(RTLD_NEXT, "prctl");
	next_libc.execve = dlsym(RTLD_NEXT, "execve");
	next_libc.execvpe = dlsym(RTLD_NEXT, "execvpe");
	next_libc.fexecve = dlsym(RTLD_NEXT, "fexecve");
	next_libc.posix_spawn = dlsym(RTLD_NEXT, "posix_spawn");
	next_libc.posix_spawnp = dlsym(RTLD_NEXT, "posix_spawnp");
	next_libc.pthread_join = dlsym(RTLD_NEXT, "pthread_join");
	agent_path = dladdr(&agent_path, &agent) ? agent.dli_fname : NULL;
	withdraw_entry_points();
	/* glibc keeps cfree() for old programs only, which may be bound to the agent's by now. */
	next[ENTRY_cfree] = next[ENTRY_cfree] ?: next[ENTRY_free];
}

/* AddressSanitizer refuses to start behind a library that might replace malloc(). */
__exported const char *__asan_default_options(void)
{
	return "verify_asan_link_order=0";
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
		(void)dlsym(RTLD_DEFAULT, "malloc"); /* drops the error */
	WRITE_ONCE(progress, RESOLVED);
	return symbol;
}
