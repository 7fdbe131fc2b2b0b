// SPDX-License-Identifier: GPL-2.0
/* Draws the table, or the help, in whatever room there is. */
#include <curses.h>
#include <string.h>

#include "report/words.h"
#include "top/live.h"

/* Below these, the table needs the lines more than the title and the footer do. */
#define MIN_LINES_FOR_TITLE 6
#define MIN_LINES_FOR_FOOTER 10
#define HELP_INDENT 14

/* The lines from @first to before @end. What is written to others is left out. */
struct page {
	int first, end;
	int y; /* of the next line */
};

static void draw_text(int y, int x, attr_t style, const char *text, int width)
{
	char *fitted;

	if (x >= COLS)
		return;
	fitted = top_fit(text, width < COLS - x ? width : COLS - x, false);
	attrset(style);
	mvaddstr(y, x, fitted);
	attrset(A_NORMAL);
	free(fitted);
}

static void write_line(struct page *page, int x, attr_t style, const char *text)
{
	if (page->y >= page->first && page->y < page->end)
		draw_text(page->y, x, style, text, COLS);
	page->y++;
}

static void write_paragraph(struct page *page, int x, attr_t style, const char *text)
{
	size_t room = COLS > x ? COLS - x : 1;

	while (*text) {
		const char *space = strlen(text) > room ? memrchr(text, ' ', room + 1) : NULL;
		size_t length = space ? (size_t)(space - text) : strnlen(text, room);
		char *line = xstrndup(text, length);

		write_line(page, x, style, line);
		free(line);
		text += length + strspn(text + length, " ");
	}
}

static void write_item(struct page *page, const char *term, const char *meaning)
{
	bool beside = COLS >= 3 * HELP_INDENT;

	write_line(page, 0, A_BOLD, term);
	if (beside && strlen(term) < HELP_INDENT)
		page->y--;
	write_paragraph(page, beside ? HELP_INDENT : 2, A_NORMAL, meaning);
}

static void write_heading(struct page *page, const char *text, bool is_first)
{
	page->y += !is_first;
	write_line(page, 0, A_REVERSE, text);
}

static void write_help(const struct live *live, struct page *page)
{
	const struct monitor *monitor = &live->view->monitor;

	write_heading(page, "Keys (Up and Down scroll this help, and any other closes it)", true);
	for (const struct top_key_help *help = top_key_help; help->keys; help++)
		write_item(page, help->keys, help->meaning);
	write_heading(page, "Columns ('-' means not measured)", false);
	for (int id = 0; id < NR_TOP_COLUMNS; id++)
		if (top_column_works(monitor, id))
			write_item(page, top_column(monitor, id).header,
				   top_column(monitor, id).help);
	write_heading(page, "Hints (for a verdict on the allocator: memperf-run -p PID)", false);
	for (int hint = HINT_NONE + 1; hint < NR_HINTS; hint++)
		write_item(page, hint_words[hint].word, hint_words[hint].meaning);
	if (monitor->notes.nr)
		write_heading(page, "Notes", false);
	for_each_row(note, &monitor->notes)
		write_paragraph(page, 0, A_NORMAL, *note);
}

static int keep_in_range(int first, int nr_lines, int room)
{
	first = first < nr_lines - room ? first : nr_lines - room;
	return first > 0 ? first : 0;
}

static void draw_help(struct live *live)
{
	struct page nowhere = { 0 };

	write_help(live, &nowhere);
	live->page_rows = LINES;
	live->first_help_line = keep_in_range(live->first_help_line, nowhere.y, LINES);
	write_help(live, &(struct page){ 0, LINES, -live->first_help_line });
}

static void draw_title(const struct top_view *view)
{
	char *summary = top_summary(view);
	int x = 0;

	draw_text(0, 0, A_BOLD, summary, COLS);
	free(summary);
	for (enum top_screen screen = 0; screen < NR_SCREENS; screen++) {
		bool shown = screen == view->screen;
		char *tab;

		if (!top_screen_works(view, screen))
			continue;
		tab = xasprintf(shown ? "[%s]" : " %s ", top_screen_name(screen));
		draw_text(1, x, shown ? A_BOLD : A_NORMAL, tab, COLS);
		x += (int)strlen(tab);
		free(tab);
	}
	draw_text(1, x, A_DIM, "   Tab screens  < > sort  h help  q quit", COLS);
}

static attr_t cell_style(const struct top_view *view, const struct top_task *task, int id)
{
	if (!task)
		return A_REVERSE | (id == view->sort ? A_BOLD | A_UNDERLINE : 0);
	if (id == TOP_HINT && hint_words[task->evidence.hint].may_be_allocator)
		return A_BOLD | COLOR_PAIR(HINT_COLOUR);
	return A_NORMAL;
}

static void draw_row(const struct top_view *view, const struct top_layout *layout, int y,
		     const struct top_task *task)
{
	int x = 0;

	if (!task)
		draw_text(y, 0, A_REVERSE, "", COLS);
	for (const struct top_place *place = layout->places; place < layout->places + layout->nr;
	     place++) {
		char *cell = top_fitted_cell(view, task, place);

		draw_text(y, x, cell_style(view, task, place->id), cell, place->width);
		x += place->width + 1;
		free(cell);
	}
}

static void write_notes(const struct live *live, struct page *page)
{
	const struct monitor *monitor = &live->view->monitor;

	for (size_t i = live->nr_seen_notes; i < monitor->notes.nr; i++)
		write_paragraph(page, 0, A_DIM, monitor->notes.rows[i]);
}

static void write_footer(const struct live *live, struct page *page)
{
	char *advice = top_advice(live->view, live->first_row);

	if (advice)
		write_paragraph(page, 0, A_BOLD, advice);
	free(advice);
	write_notes(live, page);
}

/* These draw at the bottom of the lines before @end, and return the first that they took. */
static int draw_footer(struct live *live, int end)
{
	struct page nowhere = { 0 };
	int first;

	write_footer(live, &nowhere);
	first = end - (nowhere.y < LINES / 3 ? nowhere.y : LINES / 3);
	write_footer(live, &(struct page){ first, end, first });
	live->nr_drawn_notes = live->view->monitor.notes.nr;
	return first;
}

static int draw_dialogue(const struct live *live, int end)
{
	const wchar_t *answer = live->answer;
	char *line;
	int x;

	if (live->error)
		draw_text(end - 1, 0, A_BOLD, live->error, COLS);
	if (!live->prompt)
		return end - !!live->error;

	/* The end of the answer stays in sight, with room for the cursor. */
	x = (int)strlen(live->prompt->question);
	x = x < COLS - HELP_INDENT ? x : 0;
	while (*answer && x + wcswidth(answer, MAX_ANSWER_LENGTH) >= COLS)
		answer++;
	line = xasprintf("%s%ls_", x ? live->prompt->question : "", answer);
	draw_text(end - 1, 0, A_BOLD, line, COLS);
	free(line);
	return end - 1;
}

static void draw_table(struct live *live)
{
	const struct top_view *view = live->view;
	struct top_layout layout = top_lay_out(view, COLS);
	int nr_rows = (int)view->rows.tasks.nr, y = 0, end;

	if (LINES >= MIN_LINES_FOR_TITLE) {
		draw_title(view);
		y = 2;
	}
	draw_row(view, &layout, y++, NULL);
	live->first_row = keep_in_range(live->first_row, nr_rows, 1);
	end = draw_dialogue(live, LINES);
	if (LINES >= MIN_LINES_FOR_FOOTER)
		end = draw_footer(live, end);

	live->page_rows = end > y ? end - y : 1;
	live->first_row = keep_in_range(live->first_row, nr_rows, live->page_rows);
	if (!nr_rows && y < end)
		draw_text(y, 0, A_NORMAL, "No task matches; '=' lifts the filters.", COLS);
	for (int row = live->first_row; row < nr_rows && y < end; row++)
		draw_row(view, &layout, y++, view->rows.tasks.rows[row]);
}

void live_draw(struct live *live)
{
	top_arrange(live->view);
	erase();
	if (live->shows_help)
		draw_help(live);
	else
		draw_table(live);
	refresh();
}
