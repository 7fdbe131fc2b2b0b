/* SPDX-License-Identifier: GPL-2.0 */
/* Users' text, made safe to show. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include <stdio.h>

/* These return text to be freed. Each shows what it replaces as \xNN. */
char *valid_utf8(const char *text);
char *printable(const char *text);

/* Quoted if a shell would not read it as one word; to be freed. */
char *shell_word(const char *text);

/* One cell, of text that is printable. */
void put_csv_text(FILE *out, const char *text);

#endif
