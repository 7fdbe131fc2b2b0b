/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How an allocator is set. Its file says which options carry out a remedy, and
 * how large they should be. Whether the remedy is worth it is for the advice to say.
 */
#ifndef ALLOCATORS_TUNING_H
#define ALLOCATORS_TUNING_H

#include <math.h>
#include <stdbool.h>

#include "base/sizes.h"
#include "base/table.h"
#include "memperf/calls.h"

/* A cache this deep holds the bursts of most programs; a deeper one scatters their objects. */
#define CACHE_DEPTH 1024

enum remedy {
	REMEDY_KEEP_MEMORY,
	REMEDY_DEEPER_CACHES,
	REMEDY_CACHE_BUDGET, /* more bytes for all threads' caches together */
	REMEDY_NO_CACHES,
	REMEDY_MERGE_BLOCKS,
	REMEDY_MORE_ARENAS,
	REMEDY_HUGE_PAGES
};

/* What a run did, by which options are sized. */
struct heap_use {
	const char *version;  /* NULL if it is not known */
	const char *settings; /* those that it ran with, separated by spaces */
	double peak_bytes;    /* requested or resident, whichever is more */
	double nr_threads;    /* the most that allocate at once */
	double nr_cpus;
	unsigned int freed_classes;    /* a bit for each size class that was freed more than once */
	bool has_rare_calls;	       /* so that all threads could share one lock */
	bool threads_take_huge_blocks; /* a thread other than the main one used SIZE_CLASS_HUGE */
};

struct setting {
	const char *name;
	char *value;
};

struct settings {
	TABLE_OF(struct setting);
};

/* Options in the making, on top of those that the program ran with. */
struct plan {
	const struct tuning *tuning;
	const struct heap_use *run;
	struct settings options;
	double cache_bytes; /* by which a remedy for caches makes each thread's grow */
};

/* One remedy, as some versions of an allocator have it. */
struct tunable {
	enum remedy remedy;
	const char *since, *before; /* versions, if there is such a limit */
	/* A function that sets options if they would change something, or else one fixed option. */
	void (*plan)(struct plan *plan);
	const char *name, *value;
	/* For deeper caches: the largest block cached already, and any larger that then can be. */
	uint64_t cached_bytes, max_cached_bytes;
};

struct tuning {
	/* How it takes options from the environment. */
	const char *variable; /* holds them all; NULL if each is a variable of its own */
	const char *prefix;   /* of each name in that variable, if they have one */
	char equals;	      /* between a name and its value; always needed */
	char separator;	      /* between the options in that variable */

	const struct tunable *tunables; /* in the order in which they are advised */
	size_t nr_tunables;

	/* For whatif. Give both or neither; the default allocator's then stand in. */
	double cached_bytes; /* the largest block that a thread keeps for itself */
	/* The smallest block that goes back to the kernel as soon as it is freed. */
	double (*released_bytes)(const char *settings);
};

/* The last value; NULL if there is none. @name ends with its '=' or ':', or with a value. */
const char *setting_in(const char *settings, const char *name);
/* The run's own setting, if it had one above 0. */
double number_in(const struct plan *plan, const char *name, double otherwise);
/* False if the version is not known, since an unknown option is ignored in silence. */
bool version_from(const struct heap_use *run, const char *version);
/* Of the blocks up to @bytes that were freed, and so could be used again. */
unsigned int largest_freed_class(const struct heap_use *run, uint64_t bytes);

void plan_set(struct plan *plan, const char *name, const char *value);
/* Leaves a setting of the user's that is as high. */
void plan_raise(struct plan *plan, const char *name, double value);
/* One for each thread, if there are more than the @limit in force. */
void plan_arenas(struct plan *plan, const char *name, double limit);
/* Returns whether that added an option. */
bool plan_tunable(struct plan *plan, const struct tunable *tunable);
/* Ends the plan. The variables that carry it out keep the user's other options. */
struct settings plan_finish(struct plan *plan);

void settings_free(struct settings *settings);

#endif
