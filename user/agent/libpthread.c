// SPDX-License-Identifier: GPL-2.0
/*
 * Before glibc 2.34, these three are in libpthread. Linking it would make the
 * C++ library of a program with one thread take locks. So the agent links these
 * private versions instead, which use libpthread if the program has it.
 */
#include <errno.h>
#include <pthread.h>

#include "agent/agent.h"
#include "agent/modules.h"

#define PRIVATE(name, ...)                              \
	int private_##name(__VA_ARGS__) __asm__(#name); \
	int private_##name(__VA_ARGS__)

static typeof(pthread_getcpuclockid) *get_clock;
static typeof(pthread_key_create) *create_key;
static typeof(pthread_setspecific) *set_specific;

static __tls bool is_first_thread;
static pid_t first_thread_id;

/* The agent has one key, which is made at its first use. */
static void (*key_destructor)(void *value);
static pthread_key_t key_plus_one;

static bool find_in(const struct module *module, void *unused)
{
	void *found = module_address(module, "pthread_setspecific");

	(void)unused;
	if (!found)
		return false;
	WRITE_ONCE(get_clock, module_address(module, "pthread_getcpuclockid"));
	WRITE_ONCE(create_key, module_address(module, "pthread_key_create"));
	if (get_clock && create_key)
		store_release(&set_specific, found);
	return set_specific;
}

/* A second thread shows that dlopen() has brought it in. */
static bool has_libpthread(void)
{
	return load_acquire(&set_specific) || (!is_first_thread && for_each_module(find_in, NULL));
}

PRIVATE(pthread_getcpuclockid, pthread_t thread, clockid_t *clock)
{
	if (has_libpthread())
		return get_clock(thread, clock);
	/* As the kernel numbers a thread's clock. */
	*clock = (clockid_t)(~(unsigned int)first_thread_id << 3 | 6);
	return 0;
}

/* Called once, at start-up. */
PRIVATE(pthread_key_create, pthread_key_t *key, void (*destructor)(void *value))
{
	if (!has_libpthread())
		first_thread_id = (pid_t)checked_syscall(SYS_getpid);
	is_first_thread = true;
	*key = 0;
	key_destructor = destructor;
	return 0;
}

PRIVATE(pthread_setspecific, pthread_key_t key, const void *value)
{
	if (!has_libpthread())
		return ENOSYS;
	if (!READ_ONCE(key_plus_one)) {
		if (create_key(&key, key_destructor))
			return EAGAIN;
		try_cmpxchg(&key_plus_one, 0, key + 1);
	}
	return set_specific(key_plus_one - 1, value);
}
