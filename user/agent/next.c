// SPDX-License-Identifier: GPL-2.0
/* Finds the allocator behind the agent, without touching its heap. */
#include <errno.h>
#include <string.h>

#include "agent/modules.h"
#include "agent/next.h"

/* Weak, as is every name that only glibc has: musl's loader would refuse to start the program. */
#pragma weak _r_debug

void *next[NR_ENTRY_POINTS];
union next_libc next_libc;
const char *agent_path;
const void *libc_code;
const struct r_debug *loader_state;
bool stands_aside;

static bool is_foreign[NR_ENTRY_POINTS];

static enum {
	UNRESOLVED,
	RESOLVING,
	RESOLVED
} progress;

static const char names[NR_ENTRY_POINTS][64] = {
#define NAME(name) #name,
#include "agent/entry_names.h"
};

/* In the order of union next_libc. */
static const char libc_names[NR_LIBC_WRAPPERS][16] = {
#define NAME(type, name) #name,
	LIBC_WRAPPERS(NAME)
#undef NAME
};

/* A sanitizer may start up inside the look-up, and allocate. Never reused, so always zero. */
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

const char *wrapper_name(int wrapper)
{
	return wrapper < NR_ENTRY_POINTS ? names[wrapper] : libc_names[wrapper - NR_ENTRY_POINTS];
}

static void **next_of(int wrapper)
{
	return wrapper < NR_ENTRY_POINTS ? &next[wrapper] :
					   &next_libc.all[wrapper - NR_ENTRY_POINTS];
}

void *wrapped_function(int wrapper)
{
	return *next_of(wrapper);
}

bool is_wanted(int wrapper)
{
	if (wrapper >= NR_ENTRY_POINTS)
		return *next_of(wrapper);
	return !stands_aside && next[wrapper] && !is_foreign[wrapper];
}

/* Other libraries have names such as tc_delete() and mi_free() too. */
static void find_foreign_names(void)
{
	for_each_allocator(allocator) {
		if (!allocator->prefix || global_symbol(allocator->symbol))
			continue;
		for (int entry = 0; entry < NR_ENTRY_POINTS; entry++)
			is_foreign[entry] |= !strncmp(names[entry], allocator->prefix,
						      strlen(allocator->prefix));
	}
}

static bool resolve_in(const struct module *module, void *unused)
{
	/* libc_malloc_debug.so has its symbols in old versions only. */
	bool any_version =
		!module_symbol(module, "malloc", false) && module_symbol(module, "malloc", true);

	(void)unused;
	if (!libc_code)
		libc_code = module_address(module, "gnu_get_libc_version");
	if (is_agent(module)) {
		agent_path = module->info->dlpi_name;
		return false;
	}
	for (int wrapper = 0; agent_path && wrapper < NR_WRAPPERS; wrapper++)
		if (!*next_of(wrapper))
			*next_of(wrapper) = symbol_address(
				module, module_symbol(module, wrapper_name(wrapper), any_version));
	return false;
}

static bool find_loader_state(const struct module *executable, void *unused)
{
	(void)unused;
	/* An executable that names _r_debug has a stale copy, which the agent would be bound to. */
	loader_state = (struct r_debug *)dynamic_value(executable, DT_DEBUG) ?: &_r_debug;
	return true;
}

/*
 * AddressSanitizer refuses to start unless it is the first library that has a
 * name. It checks when it is first called, which any string function would do.
 */
static void hide_from_sanitizer(void)
{
	for (struct link_map *map = loader_state->r_map; map; map = map->l_next)
		if (map->l_name == agent_path)
			map->l_name = "";
}

static void resolve(void)
{
	bool has_sanitizer = global_symbol("__sanitizer_get_heap_size");

	for_each_module(resolve_in, NULL);
	for_each_module(find_loader_state, NULL);
	/* A sanitizer's reports and suppressions go by the stack that it finds in malloc(). */
	stands_aside = !libc_code || has_sanitizer;
	if (libc_code && next_libc.__asan_init)
		hide_from_sanitizer();
	find_foreign_names();
	withdraw_wrappers();
	/* glibc keeps cfree() for old programs only, which may be bound to the agent's by now. */
	next[ENTRY_cfree] = next[ENTRY_cfree] ?: next[ENTRY_free];
}

/* The agent's constructor comes too late where another library insists on being first. */
__exported void __asan_init(void)
{
	next_resolve();
	if (next_libc.__asan_init)
		next_libc.__asan_init();
}

static __attribute__((noinline)) void resolve_once(void)
{
	int saved_errno = errno;

	WRITE_ONCE(progress, RESOLVING);
	resolve();
	WRITE_ONCE(progress, RESOLVED);
	errno = saved_errno;
}

/*
 * Resolves everything once, before the program has a second thread. Returns
 * false to the calls that are made meanwhile.
 */
bool next_resolve(void)
{
	if (unlikely(READ_ONCE(progress) == UNRESOLVED))
		resolve_once();
	return READ_ONCE(progress) == RESOLVED;
}
