// SPDX-License-Identifier: GPL-2.0
/* Series and the results of queries, for other programs. */
#include <math.h>
#include <string.h>

#include "base/table.h"
#include "base/text.h"
#include "report/json_values.h"
#include "report/terminal.h"
#include "report/words.h"
#include "trace/trace.h"

static bool is_exported(const struct trace *trace, const struct series *series)
{
	for_each_row(each, &trace->series)
		if (each->is_chosen)
			return series->is_chosen;
	return true;
}

static json_t *numbers(const double *values, size_t nr)
{
	json_t *list = json_array();

	for (size_t i = 0; i < nr; i++)
		json_array_append_new(list, real_if(true, values[i]));
	return list;
}

void put_trace_json(const struct trace *trace, const struct explanation *explanation, FILE *out)
{
	json_t *series = json_object(), *relations = json_array();

	json_object_set_new(series, "start_seconds", numbers(trace->edges, trace->nr_steps));
	json_object_set_new(series, "end_seconds", numbers(trace->edges + 1, trace->nr_steps));
	for_each_row(each, &trace->series)
		if (is_exported(trace, each))
			json_object_set_new(series, each->name,
					    numbers(each->values, trace->nr_steps));
	for_each_row(relation, explanation)
		json_array_append_new(relations,
				      json_pack("{ss so so}", "metric", relation->series->name,
						"correlation", real_if(true, relation->correlation),
						"lead_seconds", real_if(true, relation->lag)));
	put_json(json_pack("{so so so}", "phases", phase_list(trace->findings), "series", series,
			   "explanation", relations),
		 out);
}

/* Names are letters, digits and underscores, so they need no quotes. */
void put_trace_csv(const struct trace *trace, FILE *out)
{
	fputs("start_seconds,end_seconds", out);
	for_each_row(series, &trace->series)
		if (is_exported(trace, series))
			fprintf(out, ",%s", series->name);
	for (size_t step = 0; step < trace->nr_steps; step++) {
		fprintf(out, "\n%.9g,%.9g", trace->edges[step], trace->edges[step + 1]);
		for_each_row(series, &trace->series) {
			if (!is_exported(trace, series))
				continue;
			fputc(',', out);
			if (isfinite(series->values[step]))
				fprintf(out, "%.9g", series->values[step]);
		}
	}
	fputc('\n', out);
}

json_t *explanation_table(const struct explanation *explanation)
{
	json_t *rows = json_array();

	for_each_row(relation, explanation)
		json_array_append_new(rows, json_pack("[s o o]", relation->series->name,
						      real_if(true, relation->correlation),
						      real_if(true, relation->lag)));
	return json_pack("{s[sss] so}", "columns", "metric", "correlation", "lead_seconds", "rows",
			 rows);
}

/* To be freed. */
static char *text_of(const json_t *cell, int digits)
{
	if (json_is_string(cell))
		return printable(json_string_value(cell));
	if (json_is_integer(cell))
		return xasprintf("%" JSON_INTEGER_FORMAT, json_integer_value(cell));
	return json_is_real(cell) ? xasprintf("%.*g", digits, json_real_value(cell)) : xstrdup("");
}

/* The names of the columns are row 0. */
static const json_t *row_of(const json_t *table, size_t row)
{
	return row ? json_array_get(json_object_get(table, "rows"), row - 1) :
		     json_object_get(table, "columns");
}

void put_table_text(const json_t *table, FILE *out)
{
	size_t nr_columns = json_array_size(row_of(table, 0));
	int *widths = xcalloc(nr_columns, sizeof(*widths));
	struct terminal terminal = terminal_of(out);

	/* Once to measure, and once to print. */
	for (int pass = 0; pass < 2; pass++) {
		for (size_t row = 0; row_of(table, row); row++) {
			for (size_t column = 0; column < nr_columns; column++) {
				char *text = text_of(json_array_get(row_of(table, row), column), 6);

				if ((int)strlen(text) > widths[column])
					widths[column] = (int)strlen(text);
				if (pass)
					put(&terminal, row ? PLAIN : BOLD,
					    column + 1 < nr_columns ? "%*s  " : "%*s\n",
					    widths[column], text);
				free(text);
			}
		}
	}
	free(widths);
}

void put_table_csv(const json_t *table, FILE *out)
{
	for (size_t row = 0; row_of(table, row); row++) {
		for (size_t column = 0; column < json_array_size(row_of(table, row)); column++) {
			const json_t *cell = json_array_get(row_of(table, row), column);
			char *text = text_of(cell, 9);

			fputs(column ? "," : "", out);
			if (json_is_string(cell))
				put_csv_text(out, text);
			else
				fputs(text, out);
			free(text);
		}
		fputc('\n', out);
	}
}
