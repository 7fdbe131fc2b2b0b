// SPDX-License-Identifier: GPL-2.0
/* Reading a thread's stat file, whatever the thread calls itself. */
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "random.h"
#include "record/task/procfs.h"

#define NR_FIELDS 52

static void random_name(char name[static 16])
{
	static const char awkward[] = "() 1RS\n-";

	for (char *at = random_text(name, 16); *at; at++)
		if (one_in(2))
			*at = awkward[random_below(sizeof(awkward) - 1)];
}

/* Fields are numbered as in proc(5). */
static char *stat_line(const char *name, int64_t fields[static NR_FIELDS + 1])
{
	char *line = xasprintf("77 (%s) D", name);

	for (int field = 4; field <= NR_FIELDS; field++) {
		char number[32];

		fields[field] =
			field == 8 || field == 19 ? -1 : random_magnitude(field == 4 ? 22 : 48);
		snprintf(number, sizeof(number), " %lld", (long long)fields[field]);
		line = reconcat(line, line, number, NULL);
	}
	return line;
}

static void fields_are_found_behind_any_name(void **state)
{
	(void)state;
	for (int round = 0; round < 2000; round++) {
		int64_t fields[NR_FIELDS + 1];
		struct task_stat stat;
		char name[16], *line;

		random_name(name);
		line = stat_line(name, fields);
		assert_true(procfs_parse_stat(line, &stat));
		assert_string_equal(stat.name, name);
		assert_int_equal(stat.state, 'D');
		assert_int_equal(stat.parent_pid, fields[4]);
		assert_int_equal(stat.faults, fields[10]);
		assert_int_equal(stat.user_ticks, fields[14]);
		assert_int_equal(stat.system_ticks, fields[15]);
		assert_int_equal(stat.nr_threads, fields[20]);
		assert_int_equal(stat.initial_sp, fields[28]);
		free(line);
	}
}

static void a_line_is_refused_until_its_last_needed_field(void **state)
{
	int64_t fields[NR_FIELDS + 1];
	char *line;
	size_t nr_spaces = 0;

	(void)state;
	line = stat_line("a)b", fields);
	for (size_t length = 0; line[length]; length++) {
		char *start = xstrndup(line, length);
		struct task_stat stat;

		assert_int_equal(procfs_parse_stat(start, &stat),
				 nr_spaces > 27 || (nr_spaces == 27 && line[length - 1] != ' '));
		nr_spaces += line[length] == ' ';
		free(start);
	}
	free(line);
}

static void the_kernels_own_file_is_understood(void **state)
{
	struct profile profile = { 0 };
	struct tasks tasks = { .profile = &profile };
	struct process *process = process_add(&tasks, getpid(), 0, false);

	(void)state;
	for (int round = 0; round < 200; round++) {
		struct rusage before, after;
		struct task_stat stat;
		char name[16];

		random_name(name);
		assert_false(prctl(PR_SET_NAME, name));
		getrusage(RUSAGE_THREAD, &before);
		assert_true(procfs_scan_task(&tasks, process->tasks, &stat));
		getrusage(RUSAGE_THREAD, &after);
		assert_string_equal(stat.name, name);
		assert_int_equal(stat.parent_pid, getppid());
		assert_int_equal(process->tasks->state, TASK_ACTIVE);
		assert_in_range(profile.threads.rows->faults, before.ru_minflt, after.ru_minflt);
	}
	task_remove(process->tasks);
	process_remove(&tasks, process);
	free(tasks.rows.rows);
	profile_free(&profile);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(fields_are_found_behind_any_name),
		cmocka_unit_test(a_line_is_refused_until_its_last_needed_field),
		cmocka_unit_test(the_kernels_own_file_is_understood),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
