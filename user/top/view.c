// SPDX-License-Identifier: GPL-2.0
/* The table as a person sees it: which rows, in what order, and which columns. */
#include <math.h>
#include <string.h>
#include <time.h>
#include <wchar.h>

#include "base/arithmetic.h"
#include "base/text.h"
#include "report/words.h"
#include "top/view.h"

#define ON(name) (1ULL << TOP_##name)
#define EXTRAS (((1ULL << MAX_EXTRA_EVENTS) - 1) << TOP_EXTRA)
#define MISSES (ON(IPC) | ON(CACHE) | ON(TLB) | ON(BRANCH))
#define ALWAYS (ON(PID) | ON(TID) | ON(CPU) | ON(HINT) | ON(COMMAND))

static const struct {
	const char *name;
	uint64_t columns;
} screens[NR_SCREENS] = {
	[SCREEN_OVERVIEW] = { "overview", ON(USER) | ON(SYSTEM) | MISSES | ON(FAULTS) |
						  ON(REFAULTS) | ON(RESIDENT) },
	[SCREEN_MEMORY] = { "memory", ON(FAULTS) | ON(REFAULTS) | ON(REFAULT_SHARE) |
					      ON(MAJOR_FAULTS) | ON(RESIDENT) | ON(PEAK) |
					      ON(GROWTH) },
	[SCREEN_CPU] = { "cpu", ON(USER) | ON(STATE) | ON(THREADS) | ON(PROCESSOR) | ON(SYSTEM) |
					ON(CYCLES) | ON(INSTRUCTIONS) | MISSES | ON(COVERAGE) },
	[SCREEN_EVENTS] = { "events", EXTRAS | ON(COVERAGE) },
};

const char *top_screen_name(enum top_screen screen)
{
	return screens[screen].name;
}

bool top_screen_works(const struct top_view *view, enum top_screen screen)
{
	return screen != SCREEN_EVENTS || view->monitor.nr_extra_events;
}

/* Ids and text rise, and amounts fall. What is missing comes last, whichever way. */
static int compare_by(const struct top_view *view, const struct top_task *first,
		      const struct top_task *second, int id, bool reverse)
{
	enum top_unit unit = top_column(&view->monitor, id).unit;
	int sign = reverse ? -1 : 1;
	double a, b;

	if (unit == TOP_UNIT_TEXT) {
		const char *one = top_text(first, id), *other = top_text(second, id);

		return !*one - !*other	?:
			       sign > 0 ? strcasecmp(one, other) :
					  strcasecmp(other, one);
	}
	a = top_figure(&view->monitor, first, id);
	b = top_figure(&view->monitor, second, id);
	if (isnan(a) || isnan(b))
		return !isnan(b) - !isnan(a);
	return (unit == TOP_UNIT_ID ? -sign : sign) * larger_first(a, b);
}

static int by_sort_column(const void *a, const void *b, void *arg)
{
	static const int tie_breakers[] = { TOP_CPU, TOP_RESIDENT, TOP_PID, TOP_TID };
	const struct top_task *first = *(struct top_task *const *)a;
	const struct top_task *second = *(struct top_task *const *)b;
	const struct top_view *view = arg;
	int order = compare_by(view, first, second, view->sort, view->reverse);

	for (size_t i = 0; !order && i < ARRAY_SIZE(tie_breakers); i++)
		order = compare_by(view, first, second, tie_breakers[i], false);
	return order;
}

static bool is_idle(const struct activity *activity)
{
	return !(activity->cpu_ns + activity->faults + activity->major_faults > 0);
}

void top_arrange(struct top_view *view)
{
	view->rows.tasks.nr = 0;
	for_each_row(task, &view->monitor.all.tasks)
		if (monitor_selects(&view->monitor, *task) &&
		    !(view->hide_idle && is_idle(&(*task)->activity)))
			*add_row(&view->rows.tasks) = *task;
	if (view->rows.tasks.nr)
		qsort_r(view->rows.tasks.rows, view->rows.tasks.nr, sizeof(*view->rows.tasks.rows),
			by_sort_column, view);
}

static int total_width(const struct top_layout *layout)
{
	int width = layout->nr - 1;

	for (int i = 0; i < layout->nr; i++)
		width += layout->places[i].width;
	return width;
}

/* The column that is sorted by goes only before those that say whose row it is. */
static int worth(const struct top_view *view, int id)
{
	int own = 2 * top_column(&view->monitor, id).worth;
	int sorted = 2 * top_column(&view->monitor, TOP_PID).worth - 1;

	return id == view->sort ? MAX(sorted, own) : own;
}

/* Never the last, which is the command. */
static void drop_one(const struct top_view *view, struct top_layout *layout)
{
	struct top_place *least = layout->places, *last = &layout->places[--layout->nr];

	for (struct top_place *place = least; place < last; place++)
		if (worth(view, place->id) <= worth(view, least->id))
			least = place;
	memmove(least, least + 1, (last - least) * sizeof(*least));
}

struct top_layout top_lay_out(const struct top_view *view, int width)
{
	uint64_t wanted = ALWAYS | screens[view->screen].columns | 1ULL << view->sort;
	struct top_layout layout = { 0 };

	for (int id = 0; id < NR_TOP_COLUMNS; id++)
		if (wanted & 1ULL << id && top_column_works(&view->monitor, id))
			layout.places[layout.nr++] =
				(struct top_place){ id, top_column(&view->monitor, id).width };
	while (layout.nr > 1 && total_width(&layout) > width)
		drop_one(view, &layout);
	layout.places[layout.nr - 1].width += width - total_width(&layout);
	return layout;
}

char *top_cell(const struct top_view *view, const struct top_task *task, int id)
{
	struct top_column column = top_column(&view->monitor, id);

	if (!task)
		return printable(column.header);
	if (column.unit == TOP_UNIT_TEXT)
		return xstrdup(top_text(task, id));
	return xstrdup(top_label(top_figure(&view->monitor, task, id), column.unit).text);
}

char *top_fitted_cell(const struct top_view *view, const struct top_task *task,
		      const struct top_place *place)
{
	bool is_figure = top_column(&view->monitor, place->id).unit != TOP_UNIT_TEXT;
	char *cell = top_cell(view, task, place->id), *fitted;

	/* Cut short, it would read as another number. */
	fitted = top_fit(is_figure && strlen(cell) > (size_t)place->width ? "+++" : cell,
			 place->width, is_figure);
	free(cell);
	return fitted;
}

char *top_advice(const struct top_view *view, size_t first_row)
{
	for (size_t row = first_row; row < view->rows.tasks.nr; row++) {
		const struct top_task *task = view->rows.tasks.rows[row];
		const struct hint_words *hint = &hint_words[task->evidence.hint];

		if (hint->may_be_allocator)
			return xasprintf(
				"%d is %s: %s. To learn whether its allocator is the cause, run: memperf-run -p %d",
				task->pid, hint->word, hint->meaning, task->pid);
	}
	return NULL;
}

char *top_summary(const struct top_view *view)
{
	static const char *const nouns[2][2] = { { "process", "processes" },
						 { "thread", "threads" } };
	const struct selection *selection = &view->monitor.selection;
	size_t nr = view->rows.tasks.nr;
	char clock[16], *text, *safe;
	time_t now = time(NULL);

	strftime(clock, sizeof(clock), "%T", localtime(&now));
	text = xasprintf("%s  %zu %s%s", clock, nr, view->hide_idle ? "active " : "",
			 nouns[selection->threads][nr != 1]);
	if (selection->pids.ids.nr)
		text = reconcat(text, text, " by pid", NULL);
	if (selection->user)
		text = reconcat(text, text, " of ", selection->user, NULL);
	if (selection->name)
		text = reconcat(text, text, " named '", selection->name, "'", NULL);
	text = reconcat(text, text, ", every ", duration((double)selection->delay_ns).text,
			", sorted by ", top_column(&view->monitor, view->sort).header,
			view->reverse ? " in reverse" : "", NULL);
	safe = printable(text);
	free(text);
	return safe;
}

char *top_fit(const char *text, int width, bool to_right)
{
	char *fitted = xmalloc(strlen(text) + width + 1), *end = fitted, *gap;
	size_t left = strlen(text);

	while (left) {
		wchar_t character;
		size_t length = mbrtowc(&character, text, left, &(mbstate_t){ 0 });
		int columns = length <= left ? wcwidth(character) : -1;

		if (abs(columns) > width)
			break;
		width -= abs(columns);
		end = columns < 0 ? mempcpy(end, "?", 1) : mempcpy(end, text, length);
		length = length <= left ? length : 1;
		text += length;
		left -= length;
	}
	gap = to_right ? fitted : end;
	memmove(gap + width, gap, end - gap);
	memset(gap, ' ', width);
	end[width] = '\0';
	return fitted;
}

void top_refresh(struct top_view *view)
{
	monitor_refresh(&view->monitor);
	if (view->nr_refreshes != NONE)
		view->nr_refreshes--;
}

/* Keeps to the beat, but makes up for none that it missed, as when it was stopped. */
int64_t top_next_due_ns(const struct top_view *view, int64_t due_ns, int64_t now_ns)
{
	int64_t delay_ns = view->monitor.selection.delay_ns;

	return (now_ns - due_ns < delay_ns / 2 ? due_ns : now_ns) + delay_ns;
}
