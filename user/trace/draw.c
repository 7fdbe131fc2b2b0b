// SPDX-License-Identifier: GPL-2.0
/* Series and phases in a terminal. */
#include <langinfo.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/table.h"
#include "report/terminal.h"
#include "report/words.h"
#include "trace/trace.h"

#define NAME_COLUMNS 15
#define PEAK_COLUMNS 11
#define DEFAULT_COLUMNS 80
#define MIN_CHART_COLUMNS 20
#define MAX_CHART_COLUMNS 200
#define NR_LEVELS 8
/* A few metrics that were asked for get this many rows each. */
#define MAX_TALL_CHARTS 4
#define TALL_ROWS 5
/* Shares are drawn to this at least, so that noise does not look like a loss. */
#define MIN_SHARE_SCALE 0.25
#define MAX_SHOWN_PHASES 30
#define MAX_SHOWN_RELATIONS 6

struct canvas {
	struct terminal terminal;
	const struct trace *trace;
	int columns;
	const char *const *levels;
};

static struct canvas canvas_of(const struct trace *trace, FILE *out)
{
	static const char *const blocks[NR_LEVELS + 1] = { " ",	     "\u2581", "\u2582",
							   "\u2583", "\u2584", "\u2585",
							   "\u2586", "\u2587", "\u2588" };
	static const char *const letters[NR_LEVELS + 1] = { " ", "_", ".", ":", "-",
							    "=", "+", "*", "#" };
	struct winsize size = { 0 };

	ioctl(fileno(out), TIOCGWINSZ, &size);
	return (struct canvas){ terminal_of(out), trace,
				(int)clamp((size.ws_col ?: DEFAULT_COLUMNS) - NAME_COLUMNS -
						   PEAK_COLUMNS - 3,
					   MIN_CHART_COLUMNS, MAX_CHART_COLUMNS),
				strcmp(nl_langinfo(CODESET), "UTF-8") != 0 ? letters : blocks };
}

static struct label label_of(enum unit unit, double value)
{
	struct label label;

	if (unit == UNIT_SHARE)
		return percent(value);
	if (unit == UNIT_BYTES)
		return bytes((int64_t)clamp(value, 0, 0x1p62));
	if (unit == UNIT_RATE)
		snprintf(label.text, sizeof(label.text), "%.20s/s",
			 count((int64_t)clamp(round(value), 0, 0x1p62)).text);
	else
		snprintf(label.text, sizeof(label.text), unit == UNIT_CPUS ? "%.2f CPU" : "%.3g",
			 value);
	return label;
}

static double time_at(const struct canvas *canvas, int column)
{
	const double *edges = canvas->trace->edges;

	return *edges + (edges[canvas->trace->nr_steps] - *edges) * column / canvas->columns;
}

static void draw_series(const struct canvas *canvas, const struct series *series, int nr_rows)
{
	double means[MAX_CHART_COLUMNS] = { 0 }, low = 0,
	       high = series->unit == UNIT_SHARE ? MIN_SHARE_SCALE : 0;

	if (!is_measured(canvas->trace, series)) {
		put(&canvas->terminal, DIM, "%-*s  not measured\n", NAME_COLUMNS, series->name);
		return;
	}
	for (int column = 0; column < canvas->columns; column++) {
		means[column] = mean_between(canvas->trace, series, time_at(canvas, column),
					     time_at(canvas, column + 1));
		low = fmin(low, means[column]);
		high = fmax(high, means[column]);
	}
	for (int row = nr_rows - 1; row >= 0; row--) {
		put(&canvas->terminal, PLAIN, "%-*.*s |", NAME_COLUMNS, NAME_COLUMNS,
		    row == nr_rows - 1 ? series->name : "");
		for (int column = 0; column < canvas->columns; column++) {
			double level =
				round(ratio(means[column] - low, high - low) * NR_LEVELS * nr_rows);

			fputs(canvas->levels[isnan(level) ? 0 :
							    (int)clamp(level - NR_LEVELS * row, 0,
								       NR_LEVELS)],
			      canvas->terminal.out);
		}
		if (row == nr_rows - 1 || !row)
			put(&canvas->terminal, PLAIN, "| %s\n",
			    label_of(series->unit, row == nr_rows - 1 ? high : low).text);
		else
			put(&canvas->terminal, PLAIN, "|\n");
	}
}

static void draw_axis(const struct canvas *canvas)
{
	const struct findings *findings = canvas->trace->findings;
	const struct phase *phase = findings->phases.rows, *last = phase + findings->phases.nr - 1;

	put(&canvas->terminal, PLAIN, "%-*s |", NAME_COLUMNS, "phase");
	for (int column = 0; column < canvas->columns; column++) {
		double middle_ns =
			(time_at(canvas, column) + time_at(canvas, column + 1)) / 2 * NSEC_PER_SEC;

		while (phase < last && phase[1].sum.start_ns <= middle_ns)
			phase++;
		put(&canvas->terminal, style_of(phase->verdict), "%d",
		    (int)(phase - findings->phases.rows + 1) % 10);
	}
	put(&canvas->terminal, PLAIN, "|\n");
	put(&canvas->terminal, DIM, "%*s%-*.4g%*.4g s\n", NAME_COLUMNS + 2, "", canvas->columns / 2,
	    time_at(canvas, 0), canvas->columns - canvas->columns / 2 - 2,
	    time_at(canvas, canvas->columns));
}

static void put_phase(const struct terminal *terminal, const struct findings *findings,
		      const struct phase *phase)
{
	double seconds = phase->sum.length_ns / NSEC_PER_SEC;

	put(terminal, PLAIN, "%3d  %-14s", (int)(phase - findings->phases.rows + 1),
	    span(&phase->sum).text);
	put(terminal, style_of(phase->verdict), "%-8s", verdict_words[phase->verdict]);
	put(terminal, PLAIN, "%4s %-10s%-15s%10s%10s\n",
	    findings->has_estimate ? percent(phase->lost.mid).text : "-",
	    findings->has_estimate ? bounds(&phase->lost).text : "",
	    phase->verdict != VERDICT_FINE && phase->cause < NR_CAUSES ? cause_id(phase->cause) :
									 "",
	    findings->has_calls ? label_of(UNIT_RATE, ratio(phase->sum.calls, seconds)).text : "-",
	    label_of(UNIT_RATE, ratio(phase->sum.faults, seconds)).text);
}

static void put_heading(const struct canvas *canvas)
{
	put(&canvas->terminal, BOLD, "memperf:");
	put_command(&canvas->terminal, canvas->trace->findings->profile);
	put(&canvas->terminal, DIM, "%zu step%s; the figure beside a chart is that at its top\n",
	    canvas->trace->nr_steps, canvas->trace->nr_steps == 1 ? "" : "s");
	put(&canvas->terminal, PLAIN, "\n");
}

void draw_trace(const struct trace *trace, FILE *out)
{
	const struct findings *findings = trace->findings;
	struct canvas canvas = canvas_of(trace, out);
	size_t nr_chosen = 0;

	for_each_row(series, &trace->series)
		nr_chosen += series->is_chosen;
	put_heading(&canvas);
	for_each_row(series, &trace->series)
		if (nr_chosen ? series->is_chosen :
				series == trace->series.rows || is_notable(trace, series))
			draw_series(&canvas, series,
				    nr_chosen && nr_chosen <= MAX_TALL_CHARTS ? TALL_ROWS : 1);
	draw_axis(&canvas);
	put(&canvas.terminal, PLAIN, "\n");
	put(&canvas.terminal, BOLD, "%-19s%-8s%-15s%-15s%10s%10s\n", "Phases", "verdict", "lost",
	    "mostly", "calls", "faults");
	for (size_t i = 0; i < findings->phases.nr && i < MAX_SHOWN_PHASES; i++)
		put_phase(&canvas.terminal, findings, &findings->phases.rows[i]);
	put_rest(&canvas.terminal, findings->phases.nr, MAX_SHOWN_PHASES);
}

void draw_explanation(const struct trace *trace, const struct explanation *explanation, FILE *out)
{
	struct canvas canvas = canvas_of(trace, out);

	put_heading(&canvas);
	draw_series(&canvas, explanation->subject, 1);
	for (size_t i = 0; i < explanation->nr && i < MAX_SHOWN_RELATIONS; i++)
		draw_series(&canvas, explanation->rows[i].series, 1);
	draw_axis(&canvas);
	put(&canvas.terminal, PLAIN, "\n");
	put(&canvas.terminal, BOLD, "What moves with %s", explanation->subject->name);
	put(&canvas.terminal, DIM, " (a correlation, and no proof of a cause)\n");
	for_each_row(relation, explanation) {
		put(&canvas.terminal, PLAIN, "  %-*s %+.2f", NAME_COLUMNS, relation->series->name,
		    relation->correlation);
		if (relation->lag)
			put(&canvas.terminal, PLAIN, "  %s %s",
			    duration(fabs(relation->lag) * NSEC_PER_SEC).text,
			    relation->lag > 0 ? "earlier" : "later");
		put(&canvas.terminal, PLAIN, "\n");
	}
}
