// SPDX-License-Identifier: GPL-2.0
/*
 * Stays in front of the allocator when a program sets LD_PRELOAD for another,
 * as "env LD_PRELOAD=libjemalloc.so ./app" does. An environment from which the
 * session is gone, or that has another's, is left as it is.
 *
 * These run in vfork() children, so they write to the stack alone.
 */
#include <stdarg.h>
#include <string.h>

#include "agent/next.h"

#define PRELOAD "LD_PRELOAD="

/* The last value, which is the one that the loader takes. */
const char *env_value(char *const envp[], const char *name)
{
	size_t length = strlen(name);
	const char *value = NULL;

	for (; envp && *envp; envp++)
		if (!strncmp(*envp, name, length) && (*envp)[length] == '=')
			value = *envp + length + 1;
	return value;
}

static const char *preloads(char *const envp[])
{
	return env_value(envp, "LD_PRELOAD") ?: "";
}

/* How many pointers' worth of room keep_agent() needs; 1 if it has nothing to do. */
static size_t room_for(char *const envp[])
{
	size_t nr = 0;

	next_resolve();
	if (!agent_path || !is_own_session(envp) ||
	    !strncmp(preloads(envp), agent_path, strlen(agent_path)))
		return 1;
	while (envp[nr])
		nr++;
	return nr + 3 +
	       (sizeof(PRELOAD ":") + strlen(agent_path) + strlen(preloads(envp))) / sizeof(char *);
}

static char *const *keep_agent(char *const envp[], char **room, size_t size)
{
	char **copy = room;
	char *end;

	if (size == 1)
		return envp;
	for (char *const *variable = envp; *variable; variable++)
		if (strncmp(*variable, PRELOAD, strlen(PRELOAD)) != 0)
			*copy++ = *variable;
	copy[0] = (char *)&copy[2];
	copy[1] = NULL;
	end = stpcpy(stpcpy(copy[0], PRELOAD), agent_path);
	if (*preloads(envp))
		stpcpy(stpcpy(end, ":"), preloads(envp));
	return room;
}

__exported int execve(const char *path, char *const argv[], char *const envp[])
{
	char *room[room_for(envp)];

	return next_libc.execve(path, argv, keep_agent(envp, room, ARRAY_SIZE(room)));
}

__exported int execvpe(const char *file, char *const argv[], char *const envp[])
{
	char *room[room_for(envp)];

	return next_libc.execvpe(file, argv, keep_agent(envp, room, ARRAY_SIZE(room)));
}

__exported int fexecve(int fd, char *const argv[], char *const envp[])
{
	char *room[room_for(envp)];

	return next_libc.fexecve(fd, argv, keep_agent(envp, room, ARRAY_SIZE(room)));
}

__exported int execv(const char *path, char *const argv[])
{
	return execve(path, argv, environ);
}

__exported int execvp(const char *file, char *const argv[])
{
	return execvpe(file, argv, environ);
}

static size_t count_arguments(const char *first, va_list *rest)
{
	size_t nr = 0;
	va_list copy;

	va_copy(copy, *rest);
	for (const char *argument = first; argument; argument = va_arg(copy, char *))
		nr++;
	va_end(copy);
	return nr;
}

/* glibc's own execl() and its kin call execve() directly. */
static int exec_list(typeof(execve) *exec, const char *path, const char *first, va_list *rest,
		     bool has_environment)
{
	char *argv[count_arguments(first, rest) + 1];

	argv[0] = (char *)first;
	for (size_t i = 1; i < ARRAY_SIZE(argv); i++)
		argv[i] = va_arg(*rest, char *);
	return exec(path, argv, has_environment ? va_arg(*rest, char **) : environ);
}

#define EXEC_LIST(name, exec, has_environment)                                               \
	__exported int wrap_##name(const char *path, const char *first, ...) __asm__(#name); \
	int wrap_##name(const char *path, const char *first, ...)                            \
	{                                                                                    \
		va_list rest;                                                                \
		int result;                                                                  \
                                                                                             \
		va_start(rest, first);                                                       \
		result = exec_list(exec, path, first, &rest, has_environment);               \
		va_end(rest);                                                                \
		return result;                                                               \
	}

EXEC_LIST(execl, execve, false)
EXEC_LIST(execle, execve, true)
EXEC_LIST(execlp, execvpe, false)

__exported int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
			   const posix_spawnattr_t *attr, char *const argv[], char *const envp[])
{
	char *room[room_for(envp)];

	return next_libc.posix_spawn(pid, path, actions, attr, argv,
				     keep_agent(envp, room, ARRAY_SIZE(room)));
}

__exported int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
			    const posix_spawnattr_t *attr, char *const argv[], char *const envp[])
{
	char *room[room_for(envp)];

	return next_libc.posix_spawnp(pid, file, actions, attr, argv,
				      keep_agent(envp, room, ARRAY_SIZE(room)));
}
