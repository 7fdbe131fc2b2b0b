// SPDX-License-Identifier: GPL-2.0
/* Random profiles: written and read back, and damaged on their way to the reports. */
#include <fcntl.h>
#include <jansson.h>
#include <math.h>
#include <sqlite3.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model/verdict/analyse.h"
#include "profile/file.h"
#include "profile/schema.h"
#include "random.h"
#include "report/report.h"
#include "trace/trace.h"

#define MAX_ROWS 12

static char directory[] = P_tmpdir "/memperf-test-XXXXXX";
static char *path;
static int magnitude_bits;

static size_t nr_referable(const struct profile *profile, const struct schema *schema,
			   const struct column *column, size_t row)
{
	if (!strcmp(column->references, schema->name))
		return row;
	return schema_table(schema_find(column->references), profile)->nr;
}

static int64_t random_integer(const struct profile *profile, const struct schema *schema,
			      const struct column *column, size_t row)
{
	if (column->is_mask)
		return one_in(4) ? -1 : (int64_t)random_bits();
	if (column->optional &&
	    (one_in(4) || (column->references && !nr_referable(profile, schema, column, row))))
		return NONE;
	if (column->references)
		return random_below((int64_t)nr_referable(profile, schema, column, row));
	if (column->limit)
		return random_below(column->limit);
	return magnitude_bits == 63 && one_in(8) ? INT64_MAX : random_magnitude(magnitude_bits);
}

static void fill_row(struct profile *profile, const struct schema *schema, size_t row)
{
	for (const struct column *column = schema->columns; column->name; column++) {
		void *field = (char *)schema_table(schema, profile)->rows + row * schema->row_size +
			      column->offset;
		char text[40];

		if (column->type == COLUMN_INTEGER)
			*(int64_t *)field = random_integer(profile, schema, column, row);
		else if (column->type == COLUMN_REAL)
			*(double *)field = (double)random_magnitude(magnitude_bits) / 7;
		else if (column->optional && one_in(4))
			*(const char **)field = NULL;
		else
			*(const char **)field = profile_string(
				profile, one_in(2) ? "glibc" : random_text(text, sizeof(text)),
				SIZE_MAX);
	}
}

static int by_first_field(const void *a, const void *b)
{
	return (*(const int64_t *)a > *(const int64_t *)b) -
	       (*(const int64_t *)a < *(const int64_t *)b);
}

static bool can_have_rows(const struct profile *profile, const struct schema *schema)
{
	for (const struct column *column = schema->columns; column->name; column++)
		if (column->references && !column->optional &&
		    !nr_referable(profile, schema, column, 0))
			return false;
	return true;
}

/* Any profile that the reader accepts. Tables grow, shrink, or keep their rows. */
static void shuffle(struct profile *profile)
{
	bool shrunk = false;

	for (const struct schema *schema = schemas; schema->name; schema++) {
		struct table *table = schema_table(schema, profile);
		bool single = table == &profile->run.any || table == &profile->calibration.any;
		size_t nr = single			   ? 1 :
			    can_have_rows(profile, schema) ? random_below(MAX_ROWS) :
							     0;

		shrunk |= nr < table->nr;
		if (nr < table->nr)
			table->nr = nr;
		for (size_t row = 0; row < nr; row++) {
			bool is_new = row == table->nr;

			if (is_new)
				table_append(table, schema->row_size);
			if (is_new || shrunk || one_in(2))
				fill_row(profile, schema, row);
		}
	}
	sort_rows(&profile->intervals, by_first_field);
	sort_rows(&profile->slices, by_first_field);
}

static void assert_same_row(const struct schema *schema, const char *first, const char *second)
{
	for (const struct column *column = schema->columns; column->name; column++) {
		const void *a = first + column->offset, *b = second + column->offset;

		if (column->type == COLUMN_TEXT && *(char *const *)a && *(char *const *)b)
			assert_string_equal(*(char *const *)a, *(char *const *)b);
		else
			assert_memory_equal(a, b, sizeof(int64_t));
	}
}

static void assert_file_holds(const struct profile *profile)
{
	struct profile read;

	assert_string_equal(profile_read(path, &read) ?: "", "");
	for (const struct schema *schema = schemas; schema->name; schema++) {
		const struct table *wanted = schema_table(schema, profile);
		const struct table *got = schema_table(schema, &read);

		assert_int_equal(got->nr, wanted->nr);
		for (size_t at = 0; at < got->nr * schema->row_size; at += schema->row_size)
			assert_same_row(schema, (char *)wanted->rows + at, (char *)got->rows + at);
	}
	profile_free(&read);
}

static void the_schema_leaves_no_field_out(void **state)
{
	(void)state;
	for (const struct schema *schema = schemas; schema->name; schema++) {
		size_t size = 0;

		for (const struct column *column = schema->columns; column->name; column++)
			size += sizeof(int64_t);
		assert_int_equal(size, schema->row_size);
	}
}

static void each_save_reads_back_as_it_was(void **state)
{
	(void)state;
	magnitude_bits = 63;
	for (uint64_t seed = 0; seed < 20; seed++) {
		struct profile_writer *writer;
		struct profile profile = { 0 };

		random_state = seed;
		assert_null(profile_writer_open(path, &writer));
		for (int save = 0; save < 5; save++) {
			shuffle(&profile);
			if (one_in(5))
				unlink(path);
			assert_null(profile_writer_save(writer, &profile));
			assert_file_holds(&profile);
		}
		profile_writer_close(writer);
		profile_free(&profile);
	}
}

static void a_reader_holds_up_no_save(void **state)
{
	struct profile_writer *writer;
	struct profile profile = { 0 };
	sqlite3 *reader;

	(void)state;
	shuffle(&profile);
	assert_null(profile_writer_open(path, &writer));
	assert_null(profile_writer_save(writer, &profile));
	assert_false(sqlite3_open(path, &reader));
	assert_false(sqlite3_exec(reader, "BEGIN; SELECT * FROM run", NULL, NULL, NULL));
	shuffle(&profile);
	assert_null(profile_writer_save(writer, &profile));
	assert_file_holds(&profile);
	sqlite3_close(reader);
	shuffle(&profile);
	assert_null(profile_writer_save(writer, &profile));
	assert_file_holds(&profile);
	profile_writer_close(writer);
	profile_free(&profile);
}

static char *print(void (*report)(const struct findings *, FILE *), const struct findings *findings)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	report(findings, out);
	fclose(out);
	assert_int_equal(strlen(text), size);
	for (const char *at = text; *at; at++)
		assert_true((unsigned char)*at >= ' ' || *at == '\n');
	return text;
}

static void check_trace(const struct findings *findings, FILE *out)
{
	struct explanation explanation = { 0 };
	struct trace trace;
	char *error = trace_open(&trace, findings, NULL) ?: resample(&trace, 0, INFINITY, 0);

	if (!error) {
		smooth(&trace, 1);
		draw_trace(&trace, out);
		put_trace_csv(&trace, out);
		error = explain(&trace, "faults", &explanation);
	}
	free(explanation.rows);
	free(error);
	trace_free(&trace);
}

/* The sanitizers are the judge of these. */
static void check_other_commands(const struct findings *findings)
{
	struct difference difference = compare_runs(findings, findings);
	struct origins origins = find_origins(findings);
	struct forecast forecast = { .findings = findings };
	FILE *out = fopen("/dev/null", "we");

	report_pprof(findings, out);
	report_html(findings, out);
	free(print(report_folded, findings));
	report_difference_text(&difference, out);
	assert_false(difference.total.exceeds_noise);
	report_origins_text(&origins, out);
	if (findings->has_calls && choose_origins(&origins, "1", &forecast)) {
		forecast_addition(&forecast, 1, (double)random_magnitude(40));
		report_forecast_text(&forecast, out);
	}
	check_trace(findings, out);
	fclose(out);
	free(origins.rows);
	difference_free(&difference);
}

static void check_reports(const struct profile *profile)
{
	struct findings findings;
	const json_t *lost;
	json_t *parsed;
	char *json;

	analyse(profile, &findings);
	free(print(report_text, &findings));
	json = print(report_json, &findings);
	parsed = json_loads(json, 0, NULL);
	lost = json_object_get(parsed, "lost");
	assert_true(json_is_null(lost) || (json_is_real(lost) && json_real_value(lost) >= 0 &&
					   json_real_value(lost) < 1));
	json_decref(parsed);
	free(json);
	json = print(report_chrome_trace, &findings);
	parsed = json_loads(json, 0, NULL);
	assert_non_null(parsed);
	json_decref(parsed);
	free(json);
	check_other_commands(&findings);
	findings_free(&findings);
}

static void any_profile_that_can_be_read_can_be_reported(void **state)
{
	static const int bits[] = { 4, 30, 63 };

	(void)state;
	for (uint64_t seed = 0; seed < 600; seed++) {
		struct profile profile = { 0 };

		random_state = seed;
		magnitude_bits = bits[seed % ARRAY_SIZE(bits)];
		shuffle(&profile);
		if (one_in(2))
			profile.run.rows->wall_ns = NSEC_PER_SEC;
		check_reports(&profile);
		profile_free(&profile);
	}
}

static void write_random_profile(void)
{
	struct profile_writer *writer;
	struct profile profile = { 0 };

	shuffle(&profile);
	profile.run.rows->wall_ns = NSEC_PER_SEC;
	assert_null(profile_writer_open(path, &writer));
	assert_null(profile_writer_save(writer, &profile));
	profile_writer_close(writer);
	profile_free(&profile);
}

static void damage_bytes(void)
{
	int fd = open(path, O_WRONLY);
	off_t nr_pages = lseek(fd, 0, SEEK_END) / (off_t)PAGE_BYTES;

	/* A page has its index at the start and its rows at the end. */
	for (int64_t nr = 1 + random_below(4); nr--;) {
		off_t offset = one_in(3) ? random_magnitude(7) : 4095 - random_magnitude(10);

		offset += random_below(nr_pages) * (off_t)PAGE_BYTES;
		assert_int_equal(pwrite(fd, &(char){ (char)random_bits() }, 1, offset), 1);
	}
	close(fd);
}

static void damage_value(void)
{
	static const char *const values[] = { "NULL",
					      "-1",
					      "-9e99",
					      "9e999",
					      "0",
					      "99",
					      "0.5",
					      "'text'",
					      "x'00ff'",
					      "id",
					      "9223372036854775807" };
	size_t nr_schemas = 0, nr_columns = 0;
	const struct schema *schema;
	sqlite3 *db;
	char *sql;

	while (schemas[++nr_schemas].name)
		continue;
	schema = &schemas[random_below((int64_t)nr_schemas)];
	while (schema->columns[++nr_columns].name)
		continue;
	sql = xasprintf("UPDATE OR IGNORE %s SET %s = %s", schema->name,
			schema->columns[random_below((int64_t)nr_columns)].name,
			values[random_below(ARRAY_SIZE(values))]);
	assert_false(sqlite3_open(path, &db));
	assert_false(sqlite3_exec(db, "PRAGMA synchronous = OFF", NULL, NULL, NULL));
	assert_false(sqlite3_exec(db, sql, NULL, NULL, NULL));
	sqlite3_close(db);
	free(sql);
}

static void a_damaged_file_is_refused_or_reported(void **state)
{
	int nr_refused = 0, nr_seeds = 400;

	(void)state;
	magnitude_bits = 30;
	for (int seed = 0; seed < nr_seeds; seed++) {
		struct profile profile;
		char *error;

		random_state = seed;
		write_random_profile();
		if (seed % 2)
			damage_bytes();
		else
			damage_value();
		error = profile_read(path, &profile);
		nr_refused += !!error;
		if (!error)
			check_reports(&profile);
		free(error);
		profile_free(&profile);
	}
	assert_in_range(nr_refused, nr_seeds / 10, nr_seeds - nr_seeds / 10);
}

static void every_truncation_is_called_one(void **state)
{
	struct profile profile;
	struct stat file;

	(void)state;
	write_random_profile();
	assert_false(stat(path, &file));
	for (off_t size = file.st_size - 1; size > 0; size -= 1 + random_below(size / 16 + 1)) {
		char *error;

		assert_false(truncate(path, size));
		error = profile_read(path, &profile);
		assert_non_null(strstr(error ?: "", "truncated"));
		free(error);
	}
}

static int set_up(void **state)
{
	(void)state;
	path = mkdtemp(directory) ? concat(directory, "/profile", NULL) : NULL;
	return !path;
}

/* Fails if a draft or a journal was left behind. */
static int tear_down(void **state)
{
	(void)state;
	unlink(path);
	free(path);
	return rmdir(directory);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_schema_leaves_no_field_out),
		cmocka_unit_test(each_save_reads_back_as_it_was),
		cmocka_unit_test(a_reader_holds_up_no_save),
		cmocka_unit_test(any_profile_that_can_be_read_can_be_reported),
		cmocka_unit_test(a_damaged_file_is_refused_or_reported),
		cmocka_unit_test(every_truncation_is_called_one),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
