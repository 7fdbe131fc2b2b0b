// SPDX-License-Identifier: GPL-2.0
/*
 * The reader's checks: whatever passes them must be safe to analyse. The file's bytes are
 * SQLite's to parse, so the input damages the values of a built-in profile. Each line is
 * "TABLE ROW COLUMN=VALUE...", and a row past the end adds one like the last.
 */
#include <string.h>

#include "fuzz.h"
#include "profile/schema.h"

/* A value of "-" is NULL. */
static void set_field(struct profile *profile, const struct column *column, char *row,
		      const char *value)
{
	void *field = row + column->offset;
	bool is_null = !strcmp(value, "-");

	if (column->type == COLUMN_INTEGER)
		*(int64_t *)field = is_null ? NONE : strtoll(value, NULL, 0);
	else if (column->type == COLUMN_REAL)
		*(double *)field = is_null ? NAN : strtod(value, NULL);
	else
		*(const char **)field = is_null ? NULL : profile_string(profile, value, SIZE_MAX);
}

static char *row_at(struct profile *profile, const struct schema *schema, size_t id)
{
	struct table *table = schema_table(schema, profile);
	char *row;

	if (id < table->nr)
		return (char *)table->rows + id * schema->row_size;
	row = table_append(table, schema->row_size);
	if (table->nr > 1)
		return memcpy(row, row - schema->row_size, schema->row_size);
	for (const struct column *column = schema->columns; column->name; column++)
		set_field(profile, column, row, column->optional ? "-" : "0");
	return row;
}

static void edit(struct profile *profile, char *line)
{
	const char *table = strsep(&line, " "), *id = strsep(&line, " ");
	const struct schema *schema = schemas;
	char *row;

	while (schema->name && strcmp(schema->name, table) != 0)
		schema++;
	if (!schema->name || !id)
		return;
	row = row_at(profile, schema, strtoul(id, NULL, 10));
	for (char *value; (value = strsep(&line, " "));) {
		const char *name = strsep(&value, "=");

		for (const struct column *column = schema->columns; value && column->name; column++)
			if (!strcmp(column->name, name))
				set_field(profile, column, row, value);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = input_text(data, size), *rest = text, *error;
	struct profile profile, read = { 0 };

	built_in_profile(&profile);
	for (char *line; (line = strsep(&rest, "\n"));)
		edit(&profile, line);
	error = save_and_read(&profile, &read);
	if (!error)
		check_reports(&read);
	free(error);
	profile_free(&read);
	profile_free(&profile);
	free(text);
	return 0;
}
