// SPDX-License-Identifier: GPL-2.0
/* The cache of calibrations, one file for each kind of machine that shares a home. */
#include <jansson.h>
#include <libiberty/hashtab.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "calibrate/calibration.h"
#include "kernel/limits.h"
#include "profile/schema.h"
#include "x86/cpu.h"

/* Raise it when a measurement changes. */
#define CALIBRATION_VERSION 2

/* A calibration that lost the CPU for this long shared the caches too, and is soon done again. */
#define DISTURBED_NS (40 * NSEC_PER_MSEC)
#define DISTURBED_LIFETIME_S 600
/* A virtual machine may have moved by then. */
#define LIFETIME_S (30L * 24 * 3600)

static const struct column *columns(void)
{
	return schema_find("calibration")->columns;
}

static char *cache_directory(void)
{
	const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");

	if (cache && *cache == '/')
		return xstrdup(cache);
	return home && *home == '/' ? concat(home, "/.cache", NULL) : NULL;
}

/* What the costs depend on: the CPU, the kernel and the host. */
static unsigned int machine_hash(void)
{
	struct utsname system = { 0 };

	uname(&system);
	return iterative_hash(&system, sizeof(system), cpu_signature());
}

static bool load(const char *path, struct calibration_row *calibration)
{
	json_t *file = json_load_file(path, 0, NULL);
	bool valid = json_integer_value(json_object_get(file, "expires")) > time(NULL);

	for (const struct column *column = columns(); column->name; column++) {
		const json_t *value = json_object_get(file, column->name);
		double cost = json_real_value(value);

		valid &= json_is_real(value) && cost >= 0 && cost < NSEC_PER_SEC;
		memcpy((char *)calibration + column->offset, &cost, sizeof(cost));
	}
	json_decref(file);
	return valid;
}

static void store(const char *path, const struct calibration_row *calibration, time_t lifetime)
{
	char *draft = xasprintf("%s.%d", path, getpid());
	json_t *file = json_pack("{sI}", "expires", (json_int_t)time(NULL) + lifetime);
	sighandler_t inherited = signal(SIGXFSZ, SIG_IGN);

	for (const struct column *column = columns(); column->name; column++)
		json_object_set_new(file, column->name,
				    json_real(*(double *)((char *)calibration + column->offset)));
	if (json_dump_file(file, draft, JSON_INDENT(2) | JSON_REAL_PRECISION(4)) ||
	    rename(draft, path))
		unlink(draft);
	signal(SIGXFSZ, inherited);
	json_decref(file);
	free(draft);
}

struct calibration_row calibration_get(void)
{
	struct calibration_row calibration = { 0 };
	char *cache, *directory, *path;

	if (memory_limit() < CALIBRATION_BYTES)
		return calibration;
	cache = cache_directory();
	if (!cache)
		return calibrate();
	directory = concat(cache, "/memperf", NULL);
	path = xasprintf("%s/calibration-%d-%08x.json", directory, CALIBRATION_VERSION,
			 machine_hash());
	if (!load(path, &calibration)) {
		int64_t away_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - monotonic_ns();

		calibration = calibrate();
		away_ns += monotonic_ns() - clock_ns(CLOCK_THREAD_CPUTIME_ID);
		mkdir(cache, 0700);
		mkdir(directory, 0700);
		store(path, &calibration,
		      away_ns > DISTURBED_NS || !calibration.shared_ns[INCREMENT_LOCKED] ?
			      DISTURBED_LIFETIME_S :
			      LIFETIME_S);
	}
	free(path);
	free(directory);
	free(cache);
	return calibration;
}
