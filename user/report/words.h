/* SPDX-License-Identifier: GPL-2.0 */
/* The names that all formats share, and users' text made safe to show. */
#ifndef REPORT_WORDS_H
#define REPORT_WORDS_H

#include "model/findings.h"

struct cause_words {
	const char *id;
	const char *meaning;
};

extern const struct cause_words cause_words[NR_CAUSES];
extern const char *const verdict_words[];
extern const char *const call_words[NR_CALL_KINDS];

#define MAX_SOURCES 4
/* Returns how many. */
size_t list_sources(const struct findings *findings, const char *names[static MAX_SOURCES]);

/* These return text to be freed. Each shows what it replaces as \xNN. */
char *valid_utf8(const char *text);
char *printable(const char *text);

/* Prints "PROGRAM: MESSAGE" to standard error. */
__printf(1, 2) void complain(const char *format, ...);

#endif
