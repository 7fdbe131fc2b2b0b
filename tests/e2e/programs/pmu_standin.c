// SPDX-License-Identifier: GPL-2.0
/*
 * A PMU to preload, for machines with or without one. Each hardware event becomes
 * the kernel's task clock, so permissions, inheritance and exec are real, and only
 * the counts are made up.
 *
 * PMU_STANDIN is "INSTRUCTIONS CYCLES CACHE TLB BRANCH SHARE KINDS": how often each
 * event happens in a nanosecond of CPU time, or -1 if there is no such event; the
 * share of the time that it has a counter; and 2 for a hybrid CPU, or else 1.
 */
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NEXT(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))
#define MAX_FDS 32768
#define DEVICES "/sys/bus/event_source/devices/"
#define CORE_TYPE 4
#define ATOM_TYPE 10

enum setting {
	INSTRUCTIONS,
	CYCLES,
	CACHE,
	TLB,
	BRANCH,
	SHARE,
	KINDS
};

static struct {
	int is_faked;
	double rate, share;
} faked[MAX_FDS];

static double setting(enum setting wanted)
{
	char *text = getenv("PMU_STANDIN");
	double value = -1;

	for (enum setting i = 0; text && i <= wanted; i++)
		value = strtod(text, &text);
	return value;
}

static double rate_of(uint32_t type, uint32_t config)
{
	/* Loads that miss the data TLB. */
	if (type == PERF_TYPE_HW_CACHE)
		return config == 0x10003 ? setting(TLB) : -1;
	switch (config) {
	case PERF_COUNT_HW_INSTRUCTIONS:
		return setting(INSTRUCTIONS);
	case PERF_COUNT_HW_CPU_CYCLES:
		return setting(CYCLES);
	case PERF_COUNT_HW_CACHE_MISSES:
		return setting(CACHE);
	case PERF_COUNT_HW_BRANCH_MISSES:
		return setting(BRANCH);
	default:
		return -1;
	}
}

static long open_faked(struct perf_event_attr attr, const long *arguments)
{
	double rate = rate_of(attr.type, (uint32_t)attr.config), share = setting(SHARE);
	uint32_t pmu = attr.config >> PERF_PMU_TYPE_SHIFT;
	long fd;

	/* A thread spends a quarter of its time on the big cores, which are the default. */
	if (setting(KINDS) == 2)
		share *= pmu == ATOM_TYPE ? 0.75 : 0.25;
	if (rate < 0 || (pmu && pmu != CORE_TYPE && pmu != ATOM_TYPE)) {
		errno = ENOENT;
		return -1;
	}
	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = PERF_COUNT_SW_TASK_CLOCK;
	fd = NEXT(syscall)(SYS_perf_event_open, &attr, arguments[1], arguments[2], arguments[3],
			   arguments[4]);
	if (fd >= 0 && fd < MAX_FDS)
		faked[fd] = (__typeof__(*faked)){ 1, rate, share };
	return fd;
}

long syscall(long number, ...)
{
	const struct perf_event_attr *attr;
	long arguments[6];
	va_list list;

	va_start(list, number);
	for (int i = 0; i < 6; i++)
		arguments[i] = va_arg(list, long);
	va_end(list);
	attr = (void *)arguments[0];
	if (number == SYS_perf_event_open && attr &&
	    (attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE))
		return open_faked(*attr, arguments);
	return NEXT(syscall)(number, arguments[0], arguments[1], arguments[2], arguments[3],
			     arguments[4], arguments[5]);
}

ssize_t read(int fd, void *buffer, size_t size)
{
	ssize_t length = NEXT(read)(fd, buffer, size);
	uint64_t *value = buffer, *running = value + 2;

	if (length == 3 * sizeof(*value) && fd < MAX_FDS && faked[fd].is_faked) {
		/* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult) */
		*running = (uint64_t)((double)*running * faked[fd].share);
		*value = (uint64_t)((double)*running * faked[fd].rate);
	}
	return length;
}

int close(int fd)
{
	if (fd >= 0 && fd < MAX_FDS)
		faked[fd].is_faked = 0;
	return NEXT(close)(fd);
}

FILE *fopen(const char *path, const char *mode)
{
	if (strncmp(path, DEVICES "cpu_", strlen(DEVICES "cpu_")) != 0)
		return NEXT(fopen)(path, mode);
	if (setting(KINDS) == 2 && !strcmp(path, DEVICES "cpu_core/type"))
		return fmemopen("4", 1, "r");
	if (setting(KINDS) == 2 && !strcmp(path, DEVICES "cpu_atom/type"))
		return fmemopen("10", 2, "r");
	errno = ENOENT;
	return NULL;
}
