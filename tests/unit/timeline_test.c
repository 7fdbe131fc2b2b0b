// SPDX-License-Identifier: GPL-2.0
/* However long the run, the timeline stays bounded and keeps every figure in its place. */
#include <string.h>
#include <sys/wait.h>

#include "../e2e/programs/pmu_standin.c" /* NOLINT(bugprone-suspicious-include) */
#include "base/clock.h"
#include "kernel/counter.h"
#include "random.h"
#include "record/source/source.h"
#include "record/task/timeline.h"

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

#define WORK_NS (30 * NSEC_PER_MSEC)

static void work(void)
{
	for (int64_t end_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + WORK_NS;
	     clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns;)
		;
}

/* Works, if only for the counters to miss it, and then has a child work in a new program. */
static pid_t start_command(int gate, bool execs)
{
	pid_t child = fork();
	char go;

	if (child)
		return child;
	if (read(gate, &go, 1) == 1)
		work();
	if (execs)
		execl("/proc/self/exe", "timeline_test", "--work", NULL);
	_exit(0);
}

static int work_in_a_child(void)
{
	if (!fork())
		work();
	wait(NULL);
	_exit(0);
}

extern const struct source_ops counters_source;

/* The counts at the end of a run with the given stand-in PMU. */
static struct interval_row count_run(const char *pmu, struct run_row run, bool execs)
{
	struct task task = { 0 };
	struct process process = { .tasks = &task };
	struct profile profile = { 0 };
	struct recording recording = { &profile,
				       .tasks = { .profile = &profile, .processes = &process } };
	struct source counters = { &counters_source, .recording = &recording };
	struct interval_row last;
	int64_t length_ns = 1;
	int gate[2];

	setenv("PMU_STANDIN", pmu, 1);
	run.timer_mode = TIMER_USER;
	*add_row(&profile.run) = run;
	assert_int_equal(pipe(gate), 0);
	recording.pid = task.tid = start_command(gate[0], execs);
	assert_null(counters_source.start(&counters));
	assert_int_equal(write(gate[1], "", 1), 1);
	for (bool ended = false; !ended; usleep(5000)) {
		ended = waitpid(task.tid, NULL, WNOHANG);
		timeline_close_interval(&recording.tasks, &length_ns);
		counters_source.end_interval(&counters);
	}
	last = profile.intervals.rows[profile.intervals.nr - 1];
	counters_source.stop(&counters);
	close(gate[0]);
	close(gate[1]);
	profile_free(&profile);
	return last;
}

/* Asks the kernel and not memperf, or a fault in memperf could pass for a missing facility. */
static void need_perf_events(void)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.size = sizeof(attr),
					.config = PERF_COUNT_SW_TASK_CLOCK,
					.exclude_kernel = 1 };
	/* The stand-in's syscall() always reads six arguments. */
	int fd = (int)syscall(SYS_perf_event_open, &attr, 0L, -1L, -1L, 0L, 0L);

	if (fd < 0) {
		print_message("perf_event_open is denied\n");
		skip();
	}
	close(fd);
}

static void counts_cover_the_tree_from_its_exec(void **state)
{
	static const char pmu[] = "2 1 0.5 -1 -1 0.25 2";
	struct interval_row last;

	(void)state;
	need_perf_events();
	last = count_run(pmu, (struct run_row){ 0 }, true);
	assert_true(last.counts[PMU_CYCLES] > 0.9 * WORK_NS);
	assert_in_range(100 * last.counts[PMU_INSTRUCTIONS] / last.counts[PMU_CYCLES], 195, 205);
	assert_in_range(100 * last.counts[PMU_CACHE_MISSES] / last.counts[PMU_CYCLES], 48, 52);
	assert_int_equal(last.counts[PMU_TLB_MISSES], NONE);
	assert_int_equal(count_run(pmu, (struct run_row){ 0 }, false).counts[PMU_CYCLES], 0);
	last = count_run(pmu, (struct run_row){ .attached = true }, true);
	assert_true(last.counts[PMU_CYCLES] > 1.8 * WORK_NS);
}

static void counts_that_cannot_be_had_are_none(void **state)
{
	struct interval_row last;

	(void)state;
	need_perf_events();
	last = count_run("1 1 1 1 1 0 1", (struct run_row){ 0 }, true);
	assert_int_equal(last.counts[PMU_CYCLES], NONE);
	last = count_run("1 1 1 1 1 1 1", (struct run_row){ .module_backend = "pebs" }, true);
	assert_true(last.counts[PMU_INSTRUCTIONS] > 0);
	assert_int_equal(last.counts[PMU_CACHE_MISSES], NONE);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_long_run),
		cmocka_unit_test(many_threads),
		cmocka_unit_test(counts_cover_the_tree_from_its_exec),
		cmocka_unit_test(counts_that_cannot_be_had_are_none),
	};

	if (argc > 1 && !strcmp(argv[1], "--work"))
		return work_in_a_child();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
