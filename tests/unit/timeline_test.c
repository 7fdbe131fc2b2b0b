// SPDX-License-Identifier: GPL-2.0
/* However long the run, the timeline stays bounded and keeps every figure in its place. */
#include <string.h>

#include "random.h"
#include "record/timeline.h"

/* A slice's figures follow its interval and thread. */
#define NR_FIGURES (sizeof(struct slice_row) / sizeof(int64_t) - 2)

typedef int64_t figures[NR_FIGURES];

struct history {
	int nr_threads;
	int nr_steps;
	figures *added; /* by step, then thread */
};

static int64_t *figures_of(struct slice_row *slice)
{
	return (int64_t *)slice + 2;
}

/* A step is one nanosecond, so that an interval's end tells which steps it holds. */
static void play(struct tasks *tasks, struct history *history)
{
	int64_t length_ns = 1, expected_ns = 1;

	for (int step = 0; step < history->nr_steps; step++) {
		size_t nr_before = tasks->profile->intervals.nr;

		for (int thread = 0; thread < history->nr_threads; thread++) {
			int64_t *added = history->added[step * history->nr_threads + thread];
			bool idle = one_in(4);

			for (size_t i = 0; i < NR_FIGURES; i++)
				added[i] = idle || one_in(2) ? 0 : random_magnitude(30);
			memcpy(figures_of(&tasks->rows.rows[thread].slice), added, sizeof(figures));
		}
		tasks->now_ns = step + 1;
		timeline_close_interval(tasks, &length_ns);
		if (tasks->profile->intervals.nr <= nr_before)
			expected_ns *= 2;
		assert_int_equal(length_ns, expected_ns);
		assert_in_range(tasks->profile->intervals.nr, 1, MAX_INTERVALS);
		assert_in_range(tasks->profile->slices.nr, 0, MAX_SLICES + history->nr_threads);
	}
	assert_true(length_ns > 1);
}

static void check(const struct profile *profile, const struct history *history)
{
	size_t next = 0;
	int64_t step = 0;

	for_each_row(interval, &profile->intervals) {
		assert_true(interval->end_ns > step);
		for (int thread = 0; thread < history->nr_threads; thread++) {
			struct slice_row wanted = { .interval = interval - profile->intervals.rows,
						    .thread = thread };

			for (int64_t at = step; at < interval->end_ns; at++)
				for (size_t i = 0; i < NR_FIGURES; i++)
					figures_of(&wanted)[i] +=
						history->added[at * history->nr_threads + thread]
							      [i];
			if (!memcmp(figures_of(&wanted), (figures){ 0 }, sizeof(figures)))
				continue;
			assert_true(next < profile->slices.nr);
			assert_memory_equal(&profile->slices.rows[next++], &wanted, sizeof(wanted));
		}
		step = interval->end_ns;
	}
	assert_int_equal(step, history->nr_steps);
	assert_int_equal(next, profile->slices.nr);
}

static void run(int nr_threads, int nr_steps)
{
	struct history history = { nr_threads, nr_steps,
				   xcalloc((size_t)nr_threads * nr_steps, sizeof(figures)) };
	struct profile profile = { 0 };
	struct tasks tasks = { .profile = &profile };

	for (int thread = 0; thread < nr_threads; thread++)
		add_row(&tasks.rows);
	play(&tasks, &history);
	check(&profile, &history);
	free(history.added);
	free(tasks.rows.rows);
	profile_free(&profile);
}

static void a_long_run(void **state)
{
	(void)state;
	for (int round = 0; round < 10; round++)
		run(1 + (int)random_below(5), MAX_INTERVALS + (int)random_below(3000));
}

static void many_threads(void **state)
{
	(void)state;
	run(MAX_THREAD_ROWS, 4 * MAX_SLICES / MAX_THREAD_ROWS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_long_run),
		cmocka_unit_test(many_threads),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
