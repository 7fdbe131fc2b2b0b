/* SPDX-License-Identifier: GPL-2.0 */
/* Writing for a person. Users' text goes through here, and cannot steer the terminal. */
#ifndef REPORT_TERMINAL_H
#define REPORT_TERMINAL_H

#include <stdio.h>

#include "base/compiler.h"
#include "model/findings.h"

struct terminal {
	FILE *out;
	bool colour;
};

enum style {
	PLAIN,
	BOLD,
	DIM,
	RED,
	GREEN,
	YELLOW
};

struct terminal terminal_of(FILE *out);

/* Only a newline that ends @format is one; any other control character is escaped. */
__printf(3, 4) void put(const struct terminal *terminal, enum style style, const char *format, ...);
/* Fills lines with the words of @text, and ends the last. */
void put_paragraph(const struct terminal *terminal, enum style style, int indent, const char *text);
/* The same, on a line that has reached @indent already. */
void put_rest_of_paragraph(const struct terminal *terminal, enum style style, int indent,
			   const char *text);
void put_code(const struct terminal *terminal, const struct code *code);
/* Each word after a space. */
void put_command(const struct terminal *terminal, const struct profile *profile);
/* Ends a table that was cut short. */
void put_rest(const struct terminal *terminal, size_t nr, size_t nr_shown);

/* Each lives to the end of the statement that asks for it. */
struct label {
	char text[32];
};

struct label percent(double share);
/* As in "(3-8%)", rounded outwards. */
struct label bounds(const struct range *shares);
struct label span(const struct moment *moment);
struct label duration(double ns);
struct label bytes(int64_t amount);
struct label count(int64_t amount);

static inline enum style style_of(enum verdict verdict)
{
	return verdict == VERDICT_FINE ? GREEN : verdict == VERDICT_SLOWED ? RED : YELLOW;
}

#endif
