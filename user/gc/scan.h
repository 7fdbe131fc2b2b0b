/* SPDX-License-Identifier: GPL-2.0 */
/* The words of a line of HotSpot's log. Each that takes @at steps over what it has read. */
#ifndef GC_SCAN_H
#define GC_SCAN_H

#include <string.h>

#include "profile/profile.h"

/* As in "DefNew: 28128K(29504K)->1888K(29504K)"; older JVMs give no capacity before. */
struct space {
	double before, after, capacity;
	bool is_known;
};

static inline bool skip(const char **at, const char *word)
{
	if (strncmp(*at, word, strlen(word)) != 0)
		return false;
	*at += strlen(word);
	return true;
}

/* These return NAN if there is none. */
double number(const char **at);
double amount(const char **at);
/* In nanoseconds, by the first decorator that is a clock. @text is after the line's id. */
double time_of(const char *line, const char *text);

struct space read_space(const char **at);
/* What follows "GC(id) "; NULL, with an @id of NONE, if the line is about no collection. */
const char *after_id(const char *line, int64_t *id);

#endif
