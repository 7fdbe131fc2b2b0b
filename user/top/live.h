/* SPDX-License-Identifier: GPL-2.0 */
/* The table in a terminal: live.c runs it, keys.c steers it and draw.c draws it. */
#ifndef TOP_LIVE_H
#define TOP_LIVE_H

#include <wchar.h>

#include "top/view.h"

#define MAX_ANSWER_LENGTH 255
/* A colour pair of curses'. */
#define HINT_COLOUR 1

struct top_prompt {
	wchar_t key;
	const char *question;
	char *(*apply)(struct selection *selection, const char *text);
};

struct live {
	struct top_view *view;
	int64_t due_ns;
	bool quit;
	bool shows_help;
	/* Drawing keeps these in range. */
	int first_row, first_help_line;
	int page_rows;
	size_t nr_seen_notes, nr_drawn_notes;
	const struct top_prompt *prompt; /* NULL: none is open */
	wchar_t answer[MAX_ANSWER_LENGTH + 1];
	char *error; /* printable; until the next key */
};

struct top_key_help {
	const char *keys, *meaning;
};

/* Ends with an empty one. */
extern const struct top_key_help top_key_help[];

/* @key is a character, or minus one of curses' KEY_ codes. */
void live_press(struct live *live, int key);
/* Has new figures come soon, however long the delay is. */
void live_hurry(struct live *live);
void live_draw(struct live *live);

#endif
