// SPDX-License-Identifier: GPL-2.0
/* The reader of HotSpot's logs, on the shapes of other JVMs than the one installed, and on noise.
 */
#include <math.h>
#include <string.h>

#include "gc/gc.h"
#include "random.h"

#define TEST(name) static void name(__attribute__((unused)) void **state)

static const char *const serial_11[] = {
	"DefNew: 9216K->1024K(9216K)",
	"Tenured: 1024K->2048K(10240K)",
	"Pause Young (Allocation Failure) 10M->3M(19M) 2.000ms",
	NULL,
};

static const char *const g1[] = {
	"Desired survivor size 2097152 bytes, new threshold 3 (max threshold 15)",
	"- age   1:     1048576 bytes,     1048576 total",
	"Eden regions: 10->0(10)",
	"Survivor regions: 1->1(2)",
	"Old regions: 3->3",
	"Humongous regions: 10->0",
	"Pause Young (Normal) (G1 Evacuation Pause) 384M->64M(1024M) 1.000ms",
	NULL,
};

static void feed(struct gc_log *log, int id, const char *const *lines)
{
	for (; *lines; lines++) {
		char *line = xasprintf("[%d.000s][info] GC(%d) %s", id + 1, id, *lines);

		gc_log_line(log, line);
		free(line);
	}
}

static struct gc_log log_of(const char *const *lines, int nr)
{
	struct gc_log log = { 0 };

	for (int id = 0; id < nr; id++)
		feed(&log, id, lines);
	return log;
}

TEST(without_eden_the_last_survivors_are_taken_off)
{
	struct gc_log log = log_of(serial_11, 5);

	assert_null(gc_log_finish(&log));
	assert_float_equal(log.allocated / MIB, 9 + 4 * 8, 0);
	assert_float_equal(log.promoted / MIB, 5, 0);
	assert_float_equal(log.elapsed_ns / NSEC_PER_SEC, 4, 0);
	gc_log_free(&log);
}

TEST(a_full_pause_inside_a_young_one_counts_once)
{
	struct gc_log log = log_of(serial_11, 5);

	feed(&log, 6,
	     (const char *[]){ "Pause Full (Allocation Failure) 11M->7M(19M) 1.500ms", NULL });
	feed(&log, 5, serial_11);
	assert_null(gc_log_finish(&log));
	assert_float_equal((log.young.ns + log.full.ns) / NSEC_PER_MSEC, 6 * 2, 1e-6);
	assert_int_equal(log.sample.nr, 5);
	gc_log_free(&log);
}

TEST(regions_are_sized_by_the_heap_and_humongous_ones_fill_no_eden)
{
	struct gc_log log = log_of(g1, 10);

	assert_null(gc_log_finish(&log));
	assert_float_equal(log.allocated / MIB, 10 * 20 * 16, 0);
	assert_float_equal(log.survived / MIB, 10, 0);
	assert_float_equal(gc_predict(&log, 10 * 10 * 16.0 * MIB).young.mid, 20, 0.01);
	gc_log_free(&log);
}

TEST(runs_of_two_collectors_are_not_summed)
{
	struct gc_log log = log_of(serial_11, 5);
	char *error;

	feed(&log, 0, g1);
	error = gc_log_finish(&log);
	assert_non_null(strstr(error ?: "", "two collectors"));
	free(error);
	gc_log_free(&log);
}

TEST(memory_does_not_grow_with_the_log)
{
	struct gc_log log = log_of(serial_11, 30000);

	assert_null(gc_log_finish(&log));
	assert_float_equal(log.young.nr, 30000, 0);
	assert_in_range(log.sample.nr, 2048, 4096);
	assert_in_range(log.sample.rows[log.sample.nr - 1].id, 29900, 30000);
	gc_log_free(&log);
}

static void feed_damaged(struct gc_log *log, int id, const char *text)
{
	static const char alphabet[] = "0123456789 ,.()->KMG[]s:";
	char *line = xasprintf("[%d.000s][info] GC(%d) %s", id, id, text);

	while (one_in(3))
		line[random_below((int64_t)strlen(line))] =
			alphabet[random_below(sizeof(alphabet) - 1)];
	if (one_in(20))
		line[random_below((int64_t)strlen(line))] = '\0';
	gc_log_line(log, line);
	free(line);
}

TEST(any_log_that_is_accepted_has_a_prediction_in_order)
{
	FILE *out = fopen("/dev/null", "we");
	int nr_accepted = 0;

	for (uint64_t seed = 0; seed < 2000; seed++) {
		struct gc_prediction said;
		struct gc_log log = { 0 };
		char *error;

		random_state = seed;
		for (int id = 0; id < 12; id++)
			for (const char *const *text = seed % 2 ? g1 : serial_11; *text; text++)
				feed_damaged(&log, id, *text);
		error = gc_log_finish(&log);
		if (!error) {
			said = gc_predict(&log, (double)random_magnitude(50));
			assert_true(said.pause_ns.low <= said.pause_ns.mid &&
				    said.pause_ns.mid <= said.pause_ns.high &&
				    isfinite(said.young.mid));
			put_gc_text(&log, &said, out);
			nr_accepted++;
		}
		free(error);
		gc_log_free(&log);
	}
	fclose(out);
	assert_true(nr_accepted > 1000);
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(without_eden_the_last_survivors_are_taken_off),
		cmocka_unit_test(a_full_pause_inside_a_young_one_counts_once),
		cmocka_unit_test(regions_are_sized_by_the_heap_and_humongous_ones_fill_no_eden),
		cmocka_unit_test(runs_of_two_collectors_are_not_summed),
		cmocka_unit_test(memory_does_not_grow_with_the_log),
		cmocka_unit_test(any_log_that_is_accepted_has_a_prediction_in_order),
	};

	return cmocka_run_group_tests_name("gc", tests, NULL, NULL);
}
