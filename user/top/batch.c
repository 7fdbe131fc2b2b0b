// SPDX-License-Identifier: GPL-2.0
/* Prints each refresh, as a table, as CSV or as JSON lines. */
#include <errno.h>
#include <jansson.h>
#include <limits.h>
#include <math.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "report/words.h"
#include "top/view.h"

/* More than was measured. A time of day needs them all for its milliseconds. */
#define SIGNIFICANT_DIGITS 13
#define DECIMALS 1e4

struct batch {
	struct top_view *view;
	FILE *out;   /* this refresh's */
	double time; /* seconds since the epoch */
	bool is_first;
	size_t nr_notes; /* that have been said */
};

static void text_line(const struct batch *batch, const struct top_layout *layout,
		      const struct top_task *task)
{
	const struct top_place *place = layout->places;
	char *cell;

	for (; place->id != TOP_COMMAND; place++) {
		char *fitted = top_fitted_cell(batch->view, task, place);

		fprintf(batch->out, "%s ", fitted);
		free(fitted);
	}
	cell = top_cell(batch->view, task, TOP_COMMAND);
	fprintf(batch->out, "%s\n", cell);
	free(cell);
}

static void write_text(const struct batch *batch)
{
	struct top_layout layout = top_lay_out(batch->view, INT_MAX);
	char *summary = top_summary(batch->view), *advice = top_advice(batch->view, 0);

	fprintf(batch->out, "%s%s\n", batch->is_first ? "" : "\n", summary);
	free(summary);
	text_line(batch, &layout, NULL);
	for_each_row(task, &batch->view->rows.tasks)
		text_line(batch, &layout, *task);
	if (advice)
		put_paragraph(&(struct terminal){ .out = batch->out }, PLAIN, 0, advice);
	free(advice);
}

static double rounded(double figure)
{
	return round(figure * DECIMALS) / DECIMALS;
}

static double interval_seconds(const struct top_task *task)
{
	return task->activity.elapsed_ns / NSEC_PER_SEC;
}

static void csv_text(FILE *out, const char *text)
{
	fputc(',', out);
	put_csv_text(out, text);
}

static void csv_figure(FILE *out, double figure)
{
	fputc(',', out);
	if (!isnan(figure))
		fprintf(out, "%.*g", SIGNIFICANT_DIGITS, rounded(figure));
}

static void csv_header(const struct batch *batch)
{
	fputs("time,interval_seconds", batch->out);
	for (int id = 0; id < NR_TOP_COLUMNS; id++) {
		const char *key = top_column(&batch->view->monitor, id).key;

		if (key && top_is_extra(id))
			csv_text(batch->out, key);
		else if (key)
			fprintf(batch->out, ",%s", key);
	}
	fputc('\n', batch->out);
}

static void csv_line(const struct batch *batch, const struct top_task *task)
{
	const struct monitor *monitor = &batch->view->monitor;

	fprintf(batch->out, "%.3f", batch->time);
	csv_figure(batch->out, interval_seconds(task));
	for (int id = 0; id < NR_TOP_COLUMNS; id++) {
		struct top_column column = top_column(monitor, id);

		if (column.key && column.unit == TOP_UNIT_TEXT)
			csv_text(batch->out, top_text(task, id));
		else if (column.key)
			csv_figure(batch->out, top_figure(monitor, task, id));
	}
	fputc('\n', batch->out);
}

static void write_csv(const struct batch *batch)
{
	if (batch->is_first)
		csv_header(batch);
	for_each_row(task, &batch->view->rows.tasks)
		csv_line(batch, *task);
}

static json_t *json_figure(double figure, bool is_whole)
{
	if (isnan(figure))
		return json_null();
	return is_whole ? json_integer((json_int_t)figure) : json_real(rounded(figure));
}

static json_t *json_cell(const struct monitor *monitor, const struct top_task *task, int id)
{
	enum top_unit unit = top_column(monitor, id).unit;

	if (unit != TOP_UNIT_TEXT)
		return json_figure(top_figure(monitor, task, id), unit == TOP_UNIT_ID ||
									  unit == TOP_UNIT_NUMBER ||
									  unit == TOP_UNIT_BYTES);
	if (id == TOP_HINT && task->evidence.hint == HINT_NONE)
		return json_null();
	return json_string(top_text(task, id));
}

static void json_line(const struct batch *batch, const struct top_task *task)
{
	const struct monitor *monitor = &batch->view->monitor;
	json_t *events = json_object();
	json_t *object = json_pack("{sf so}", "time", batch->time, "interval_seconds",
				   json_figure(interval_seconds(task), false));
	char *line;

	for (int id = 0; id < NR_TOP_COLUMNS; id++) {
		const char *key = top_column(monitor, id).key;

		if (key)
			json_object_set_new(top_is_extra(id) ? events : object, key,
					    json_cell(monitor, task, id));
	}
	json_object_set_new(object, "events_per_second", events);
	line = json_dumps(object, JSON_COMPACT | JSON_REAL_PRECISION(SIGNIFICANT_DIGITS));
	fprintf(batch->out, "%s\n", line);
	free(line);
	json_decref(object);
}

static void write_json(const struct batch *batch)
{
	for_each_row(task, &batch->view->rows.tasks)
		json_line(batch, *task);
}

static int write_all(int fd, const char *text, size_t size)
{
	while (size) {
		ssize_t written = write(fd, text, size);

		if (written < 0)
			return -errno;
		text += written;
		size -= written;
	}
	return 0;
}

/* In one piece, so that whoever follows the output, or interrupts us, gets whole refreshes. */
static int print_refresh(struct batch *batch, enum top_format format, int fd)
{
	static void (*const writers[])(const struct batch *batch) = {
		[TOP_TEXT] = write_text, [TOP_CSV] = write_csv, [TOP_JSON] = write_json
	};
	size_t size;
	char *text;
	int err;

	batch->out = open_memstream(&text, &size);
	if (!batch->out)
		return -errno;
	batch->time = (double)clock_ns(CLOCK_REALTIME) / NSEC_PER_SEC;
	writers[format](batch);
	batch->is_first = false;
	err = fclose(batch->out) ? -errno : write_all(fd, text, size);
	free(text);
	return err;
}

static void say_notes(struct batch *batch)
{
	while (batch->nr_notes < batch->view->monitor.notes.nr)
		complain("%s", batch->view->monitor.notes.rows[batch->nr_notes++]);
}

/* Returns -EPIPE as soon as the reader has gone. */
static int wait_until(int64_t due_ns, int fd)
{
	int64_t wait_ns;

	while ((wait_ns = due_ns - monotonic_ns()) > 0)
		if (poll(&(struct pollfd){ .fd = fd }, 1, (int)(wait_ns / NSEC_PER_MSEC) + 1) > 0)
			return -EPIPE;
	return 0;
}

char *top_run_batch(struct top_view *view, enum top_format format, int fd)
{
	struct batch batch = { .view = view, .is_first = true };
	int64_t due_ns = monotonic_ns();
	int err = 0;

	say_notes(&batch);
	while (!err && view->nr_refreshes) {
		due_ns = top_next_due_ns(view, due_ns, monotonic_ns());
		err = wait_until(due_ns, fd);
		if (err)
			break;
		top_refresh(view);
		/* Those that were asked for by id have all ended. */
		if (!view->monitor.all.tasks.nr)
			break;
		say_notes(&batch);
		top_arrange(view);
		err = print_refresh(&batch, format, fd);
	}
	return err && err != -EPIPE ? xasprintf("cannot write the output: %s", strerror(-err)) :
				      NULL;
}
