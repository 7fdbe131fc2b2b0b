// SPDX-License-Identifier: GPL-2.0
/* The cache of calibrations, one file for each kind of machine that shares a home. */
#include <cpuid.h>
#include <jansson.h>
#include <libiberty/hashtab.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "profile/schema.h"
#include "record/calibration.h"

/* Raise it when a measurement changes. */
#define CALIBRATION_VERSION 1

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
	unsigned int signature = 0, unused;
	struct utsname system = { 0 };

	__get_cpuid(1, &signature, &unused, &unused, &unused);
	uname(&system);
	return iterative_hash(&system, sizeof(system), signature);
}

static bool load(const char *path, struct calibration_row *calibration)
{
	json_t *file = json_load_file(path, 0, NULL);
	bool valid = true;

	for (const struct column *column = columns(); column->name; column++) {
		const json_t *value = json_object_get(file, column->name);
		double cost = json_real_value(value);

		valid &= json_is_real(value) && cost >= 0 && cost < NSEC_PER_SEC;
		memcpy((char *)calibration + column->offset, &cost, sizeof(cost));
	}
	json_decref(file);
	return valid;
}

static void store(const char *path, const struct calibration_row *calibration)
{
	char *draft = xasprintf("%s.%d", path, getpid());
	json_t *file = json_object();

	for (const struct column *column = columns(); column->name; column++)
		json_object_set_new(file, column->name,
				    json_real(*(double *)((char *)calibration + column->offset)));
	if (json_dump_file(file, draft, JSON_INDENT(2) | JSON_REAL_PRECISION(4)) || rename(draft, path))
		unlink(draft);
	json_decref(file);
	free(draft);
}

struct calibration_row calibration_get(void)
{
	struct calibration_row calibration;
	char *cache = cache_directory(), *directory, *path;

	if (!cache)
		return calibrate();
	directory = concat(cache, "/memperf", NULL);
	path = xasprintf("%s/calibration-%d-%08x.json", directory, CALIBRATION_VERSION,
			 machine_hash());
	if (!load(path, &calibration)) {
		calibration = calibrate();
		mkdir(cache, 0700);
		mkdir(directory, 0700);
		store(path, &calibration);
	}
	free(path);
	free(directory);
	free(cache);
	return calibration;
}
