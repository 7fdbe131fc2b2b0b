/* SPDX-License-Identifier: GPL-2.0 */
/* The table as a person sees it: which rows, in what order, and which columns. */
#ifndef TOP_VIEW_H
#define TOP_VIEW_H

#include "top/columns.h"

enum top_screen {
	SCREEN_OVERVIEW,
	SCREEN_MEMORY,
	SCREEN_CPU,
	SCREEN_EVENTS,
	NR_SCREENS
};

struct top_view {
	struct monitor monitor;
	enum top_screen screen;
	int sort; /* a column */
	bool reverse;
	bool hide_idle;
	int64_t nr_refreshes; /* still to come; NONE for no end */
	struct task_list rows;
};

struct top_layout {
	int nr;
	struct top_place {
		int id, width;
	} places[NR_TOP_COLUMNS];
};

const char *top_screen_name(enum top_screen screen);
bool top_screen_works(const struct top_view *view, enum top_screen screen);

/* Chooses and sorts the rows. They last until the monitor next looks. */
void top_arrange(struct top_view *view);
/* The screen's columns that fit in @width, the last taking all that is left. */
struct top_layout top_lay_out(const struct top_view *view, int width);

/* These return text to be freed. A cell without a task is the header. */
char *top_cell(const struct top_view *view, const struct top_task *task, int id);
char *top_fitted_cell(const struct top_view *view, const struct top_task *task,
		      const struct top_place *place);
char *top_summary(const struct top_view *view);
/* On the first row from @first_row whose hint may be the allocator's doing. NULL if none is. */
char *top_advice(const struct top_view *view, size_t first_row);
/* Cut or padded to exactly @width columns, with '?' for what the locale cannot show. */
char *top_fit(const char *text, int width, bool to_right);

/* Ends an interval, and counts it. */
void top_refresh(struct top_view *view);
/* When the refresh after the one that was due at @due_ns is. */
int64_t top_next_due_ns(const struct top_view *view, int64_t due_ns, int64_t now_ns);

enum top_format {
	TOP_TEXT,
	TOP_CSV,
	TOP_JSON
};

/* batch.c and live.c. Each returns NULL, or what went wrong, to be freed. */
char *top_run_batch(struct top_view *view, enum top_format format, int fd);
char *top_run_live(struct top_view *view);

#endif
