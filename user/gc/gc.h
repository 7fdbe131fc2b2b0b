/* SPDX-License-Identifier: GPL-2.0 */
/* A HotSpot log, and what more allocation would do. A call that fails returns a message to free. */
#ifndef GC_GC_H
#define GC_GC_H

#include <stdio.h>

#include "base/table.h"
#include "model/findings.h"

enum collector {
	COLLECTOR_UNKNOWN,
	COLLECTOR_SERIAL,
	COLLECTOR_PARALLEL,
	COLLECTOR_G1
};

/* One young collection. Sizes are bytes, but for G1 regions until gc_log_finish(). */
struct collection {
	int64_t id;
	double pause_ns;
	double eden;	 /* in use before it */
	double survived; /* in the survivor space after it */
	double promoted; /* NAN if old space was collected with it */
	double survivor_capacity, young_capacity;
	double aged_bytes; /* by its age table, and always bytes; NAN without one */
	double age_bytes;  /* the same, each times its age */
	bool is_forced;	   /* by something else than a full eden */
};

struct pauses {
	double nr, ns;
};

/* Starts as zeroes. Its size does not grow with the log's. */
struct gc_log {
	enum collector collector;
	struct pauses young, forced_young, full, forced_full, other;
	int64_t first_id;
	bool has_gaps;
	double elapsed_ns;  /* between one pause and the next; 0 with no clock */
	double timed_bytes; /* allocated in that time */
	double allocated, survived, promoted;
	double unforced_eden; /* the part of @allocated that led to @young */
	double old_room; /* what a full collection leaves free; or with none, the first young one */
	double desired_survivors, max_age;  /* 0 if not logged */
	TABLE_OF(struct collection) sample; /* evenly spread, in order */
	size_t stride;

	struct gc_parser *parser;
};

/* lines.c. @paths end with NULL, and may be in any order; "-" is standard input. */
char *gc_read(char *const *paths, struct gc_log *log);

/* parse.c */
void gc_log_line(struct gc_log *log, const char *line);
char *gc_log_finish(struct gc_log *log);
void gc_log_free(struct gc_log *log);

/* predict.c */
struct gc_prediction {
	double extra_bytes;
	struct range young, full, pause_ns;
	bool is_adaptive;
};

struct gc_prediction gc_predict(const struct gc_log *log, double extra_bytes);

/* Up to the last collection. A clock's zero may be anywhere, so its start goes by the rate. */
static inline double gc_run_ns(const struct gc_log *log)
{
	return log->elapsed_ns * log->allocated / log->timed_bytes;
}

/* view.c. @prediction may be NULL. */
void put_gc_text(const struct gc_log *log, const struct gc_prediction *prediction, FILE *out);
void put_gc_json(const struct gc_log *log, const struct gc_prediction *prediction, FILE *out);

#endif
