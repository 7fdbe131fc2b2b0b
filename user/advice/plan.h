/* SPDX-License-Identifier: GPL-2.0 */
/* A line of settings in the making, on top of those that the program ran with. */
#ifndef ADVICE_PLAN_H
#define ADVICE_PLAN_H

#include "advice/advice.h"

/* How an allocator takes its options from the environment. */
struct syntax {
	const char *variable; /* holds them all; NULL if each is a variable of its own */
	const char *prefix;   /* of each name */
	char equals, separator;
};

struct plan {
	const struct findings *findings;
	const struct syntax *syntax;
	struct advice *advice;
	TABLE_OF(struct setting) options;
	size_t nr_explained; /* of those */
	double largest_gain;
};

/* NULL if the run had no such setting; @name ends with its '=' or ':'. */
const char *setting_in(const char *settings, const char *name);
/* False if the version is not known, since an unknown option is ignored in silence. */
bool version_from(const struct findings *findings, const char *version);

/* Assignments to put before a command, to be freed; NULL if there are none. */
char *shell_line(const struct setting *env, size_t nr);

void plan_set(struct plan *plan, const char *name, const char *value);
/* Leaves a setting of the user's that is as high. */
void plan_raise(struct plan *plan, const char *name, double value);
/* Says what the options since the last call are for, unless the run had them all already. */
void plan_explain(struct plan *plan, enum cause cause, struct range gain, double extra_bytes,
		  const char *sentence);
/* Makes the advice's variables and its line. */
void plan_finish(struct plan *plan);

#endif
