/* SPDX-License-Identifier: GPL-2.0 */
/* A profile as time series. A call that fails returns a message to be freed; success is NULL. */
#ifndef TRACE_TRACE_H
#define TRACE_TRACE_H

#include <jansson.h>
#include <stdio.h>

#include "base/table.h"
#include "model/findings.h"

/* No terminal or plot has more columns, and the operations stay instant. */
#define MAX_STEPS 10000

enum unit {
	UNIT_RATE, /* a second */
	UNIT_SHARE,
	UNIT_CPUS,
	UNIT_BYTES,
	UNIT_NONE
};

struct series {
	char *name;
	enum unit unit;
	double *values; /* by step; NAN where not measured */
	bool is_chosen;
};

struct trace {
	const struct findings *findings;
	size_t nr_steps;
	double *edges; /* in seconds; one more than there are steps */
	TABLE_OF(struct series) series;
};

/* series.c. @threads is NULL for all, or a list of ids and names with commas between. */
char *trace_open(struct trace *trace, const struct findings *findings, const char *threads);
void trace_free(struct trace *trace);
/* Its values are NAN. It moves the others. */
struct series *add_series(struct trace *trace, const char *name, enum unit unit);
char *find_series(const struct trace *trace, const char *name, struct series **series);
char *choose_series(struct trace *trace, const char *names);
bool is_measured(const struct trace *trace, const struct series *series);
/* It is not zero, or for a share as good as zero, throughout. */
bool is_notable(const struct trace *trace, const struct series *series);

/* steps.c. In seconds. A @step of 0 keeps the intervals as they were recorded. */
char *resample(struct trace *trace, double from, double to, double step);
/* A moving mean over @width seconds. */
void smooth(struct trace *trace, double width);
double mean_between(const struct trace *trace, const struct series *series, double from, double to);

/* query.c. @definition is NAME=EXPRESSION. */
char *derive(struct trace *trace, const char *definition);
/* As {"columns": [NAME...], "rows": [[VALUE...]...]}. */
char *query(const struct trace *trace, const char *sql, json_t **result);

/* explain.c */
struct relation {
	const struct series *series;
	double correlation;
	double lag; /* seconds by which it moves first */
};

struct explanation {
	const struct series *subject;
	TABLE_OF(struct relation); /* strongest first */
};

char *explain(const struct trace *trace, const char *name, struct explanation *explanation);

/* draw.c */
void draw_trace(const struct trace *trace, FILE *out);
void draw_explanation(const struct trace *trace, const struct explanation *explanation, FILE *out);

/* export.c */
void put_trace_json(const struct trace *trace, const struct explanation *explanation, FILE *out);
void put_trace_csv(const struct trace *trace, FILE *out);
/* As query() gives its result. */
json_t *explanation_table(const struct explanation *explanation);
void put_table_text(const json_t *table, FILE *out);
void put_table_csv(const json_t *table, FILE *out);

#endif
