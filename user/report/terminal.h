/* SPDX-License-Identifier: GPL-2.0 */
/* Writing for a person. Users' text goes through here, and cannot steer the terminal. */
#ifndef REPORT_TERMINAL_H
#define REPORT_TERMINAL_H

#include <stdio.h>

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
void put_code(const struct terminal *terminal, const struct code *code);

/* Each lives to the end of the statement that asks for it. */
struct label {
	char text[32];
};

struct label percent(double share);
struct label duration(double ns);
struct label bytes(int64_t amount);
struct label count(int64_t amount);

void put_advice(const struct terminal *terminal, const struct findings *findings);

/* The tables below the first screen. */
void put_memory(const struct terminal *terminal, const struct findings *findings);
void put_details(const struct terminal *terminal, const struct findings *findings);

#endif
