// SPDX-License-Identifier: GPL-2.0
/* What each key does. */
#include <curses.h>
#include <limits.h>
#include <wctype.h>

#include "base/text.h"
#include "report/words.h"
#include "top/live.h"

#define CONTROL(letter) ((letter) - '@')
#define ESCAPE CONTROL('[')
#define DELETE 0x7f
/* Further than any table is long, and safe to add to. */
#define FAR (INT_MAX / 2)

const struct top_key_help top_key_help[] = {
	{ "Left Right", "Go to another screen. So does Tab." },
	{ "Up Down", "Scroll. So do Page Up, Page Down, Home and End." },
	{ "< >", "Sort by the column to the left or right." },
	{ "R", "Reverse the order." },
	{ "/ u p", "Show only a name, a user or some process ids." },
	{ "=", "Lift those filters, and show idle tasks." },
	{ "H", "Show threads, or processes." },
	{ "i", "Hide idle tasks, or show them." },
	{ "c", "Show command lines, or names." },
	{ "d", "Change the delay between refreshes." },
	{ "h ?", "Open or close this help." },
	{ "q", "Quit." },
	{ 0 },
};

static const struct top_prompt prompts[] = {
	{ '/', "Names that contain (empty for all): ", select_name },
	{ 'u', "User (empty for all): ", select_user },
	{ 'p', "Process ids (empty for all): ", select_pids },
	{ 'd', "Seconds between refreshes: ", select_delay },
};

static void reselect(struct live *live)
{
	monitor_reselect(&live->view->monitor);
	if (!top_column_works(&live->view->monitor, live->view->sort))
		live->view->sort = TOP_PID;
	live->first_row = 0;
	live_hurry(live);
}

static void submit(struct live *live)
{
	char *text = xasprintf("%ls", live->answer);
	char *error = live->prompt->apply(&live->view->monitor.selection, text);

	if (error)
		live->error = printable(error);
	else
		reselect(live);
	live->prompt = NULL;
	free(error);
	free(text);
}

static void edit(struct live *live, int key)
{
	size_t length = wcslen(live->answer);

	switch (key) {
	case '\n':
	case -KEY_ENTER:
		submit(live);
		break;
	case ESCAPE:
		live->prompt = NULL;
		break;
	case -KEY_BACKSPACE:
	case CONTROL('H'):
	case DELETE:
		live->answer[length ? length - 1 : 0] = 0;
		break;
	case CONTROL('U'):
		live->answer[0] = 0;
		break;
	default:
		if (key > 0 && iswprint(key) && length < MAX_ANSWER_LENGTH)
			wcscat(live->answer, (wchar_t[]){ key, 0 });
	}
}

static int scroll_distance(const struct live *live, int key)
{
	switch (-key) {
	case KEY_UP:
		return -1;
	case KEY_DOWN:
		return 1;
	case KEY_PPAGE:
		return -live->page_rows;
	case KEY_NPAGE:
		return live->page_rows;
	case KEY_HOME:
		return -FAR;
	case KEY_END:
		return FAR;
	default:
		return 0;
	}
}

static void turn_screen(struct top_view *view, int step)
{
	do
		view->screen = (view->screen + NR_SCREENS + step) % NR_SCREENS;
	while (!top_screen_works(view, view->screen));
}

/* Through all of the screen's columns: one that did not fit is given room. */
static void move_sort(struct top_view *view, int step)
{
	struct top_layout layout = top_lay_out(view, INT_MAX);

	for (int i = 0; i < layout.nr; i++) {
		if (layout.places[i].id == view->sort) {
			view->sort = layout.places[(i + layout.nr + step) % layout.nr].id;
			return;
		}
	}
}

static void open_prompt(struct live *live, int key)
{
	live->answer[0] = 0;
	for (size_t i = 0; i < ARRAY_SIZE(prompts); i++)
		if (prompts[i].key == key)
			live->prompt = &prompts[i];
}

static void steer_table(struct live *live, int key)
{
	struct top_view *view = live->view;
	struct selection *selection = &view->monitor.selection;

	switch (key) {
	case -KEY_LEFT:
	case -KEY_BTAB:
		turn_screen(view, -1);
		break;
	case -KEY_RIGHT:
	case '\t':
		turn_screen(view, 1);
		break;
	case '<':
	case '>':
		move_sort(view, key == '<' ? -1 : 1);
		break;
	case 'R':
		view->reverse = !view->reverse;
		break;
	case 'i':
		view->hide_idle = !view->hide_idle;
		break;
	case 'H':
		selection->threads = !selection->threads;
		reselect(live);
		break;
	case 'c':
		selection->command_lines = !selection->command_lines;
		reselect(live);
		break;
	case '=':
		view->hide_idle = false;
		select_all(selection);
		reselect(live);
		break;
	case 'h':
	case '?':
	case -KEY_F(1):
		live->shows_help = true;
		live->first_help_line = 0;
		break;
	case 'q':
		live->quit = true;
		break;
	default:
		open_prompt(live, key);
	}
}

void live_press(struct live *live, int key)
{
	int distance = scroll_distance(live, key);

	free(live->error);
	live->error = NULL;
	live->nr_seen_notes = live->nr_drawn_notes;
	if (key == CONTROL('L'))
		clearok(curscr, true);
	else if (live->prompt)
		edit(live, key);
	else if (distance)
		*(live->shows_help ? &live->first_help_line : &live->first_row) += distance;
	else if (live->shows_help)
		live->shows_help = false;
	else
		steer_table(live, key);
}
