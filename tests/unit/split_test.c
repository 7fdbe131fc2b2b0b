// SPDX-License-Identifier: GPL-2.0
/* The arithmetic of verify's split, on fixed counts. A sample stands for 1 unit of time. */
#include "verify/split.h"
#include "random.h"

#define assert_near(value, expected) assert_float_equal(value, expected, 0.01)

static struct split repeated(size_t nr_rounds, struct sampled_run before, struct sampled_run after)
{
	struct split split = { .nr_rounds = nr_rounds, .period_ns = 1, .sees_kernel = true };

	for (size_t round = 0; round < nr_rounds; round++) {
		split.runs[round][SIDE_BEFORE] = before;
		split.runs[round][SIDE_AFTER] = after;
	}
	return split;
}

static struct split usual(size_t nr_rounds)
{
	return repeated(nr_rounds, (struct sampled_run){ 1100, 1000, 200, { 300, 200, 490, 4 } },
			(struct sampled_run){ 650, 600, 50, { 100, 50, 450 } });
}

static void the_parts_add_up(void **state)
{
	static const double saved[NR_PARTS] = { 200, 150, 40, 10, 400, 50, 450 };
	struct split split = usual(MAX_SPLIT_ROUNDS);

	(void)state;
	for (int part = 0; part < NR_PARTS; part++)
		assert_near(saving_in(&split, part).saved.mid, saved[part]);
}

static double kernel_time(bool sees_kernel, double cpu, double system)
{
	struct sampled_run run = { 1000, cpu, system, { 0, sees_kernel ? 200 : 0, 750 } };
	struct split split = repeated(1, run, run);

	split.sees_kernel = sees_kernel;
	return saving_in(&split, PART_KERNEL).ns[SIDE_BEFORE];
}

static void samples_bound_system_time(void **state)
{
	(void)state;
	assert_near(kernel_time(true, 1000, 100), 200);
	assert_near(kernel_time(true, 1000, 230), 230);
	assert_near(kernel_time(true, 1000, 400), 250);
	/* Nobody waited for the process. */
	assert_near(kernel_time(true, 0, 0), 200);
	assert_near(kernel_time(false, 1000, 100), 100);
	assert_near(kernel_time(false, 1000, 400), 400);
}

static void what_was_not_placed_is_not_zero(void **state)
{
	struct split split = repeated(3, (struct sampled_run){ 100, 100, 10, { 0, 10, 5, 85 } },
				      (struct sampled_run){ 50, 50, 10, { 10, 10, 30 } });

	(void)state;
	assert_non_null(why_not_split(&split));
	assert_false(saving_in(&split, PART_ALLOCATOR).is_measured);
	assert_false(saving_in(&split, PART_PROGRAM).is_measured);
	assert_near(saving_in(&split, PART_UNATTRIBUTED).saved.mid, 50);
	split = usual(0);
	for (int part = 0; part < NR_PARTS; part++)
		assert_false(saving_in(&split, part).is_measured);
}

static void the_interval_is_that_of_the_differences(void **state)
{
	struct split split = usual(3);

	(void)state;
	/* Drift that both sides share cancels. The differences are 440, 450 and 460. */
	split.runs[0][SIDE_BEFORE].wall_ns += 490;
	split.runs[0][SIDE_AFTER].wall_ns += 500;
	split.runs[2][SIDE_BEFORE].wall_ns += 10;
	assert_near(saving_in(&split, PART_WALL).saved.high, 450 + 4.303 * 10 / sqrt(3));
	split.nr_rounds = 1;
	assert_false(saving_in(&split, PART_WALL).has_interval);
}

static void rounds_go_on_while_a_part_is_noisy(void **state)
{
	struct split split = usual(4);

	(void)state;
	assert_false(split_is_settled(&split));
	split = usual(5);
	assert_true(split_is_settled(&split));
	split.runs[0][SIDE_BEFORE].samples[PART_PROGRAM] -= 100;
	assert_false(split_is_settled(&split));
}

static void only_clear_changes_are_listed(void **state)
{
	struct sampled_function functions[] = {
		{ "slower", .samples = { { 10, 50 }, { 11, 52 }, { 9, 49 } } },
		{ "noisy", .samples = { { 150, 20 }, { 20, 25 }, { 190, 20 } } },
		{ "agrees by luck", .samples = { { 110, 100 }, { 110, 100 }, { 110, 100 } } },
		{ "faster", .samples = { { 200, 100 }, { 300, 151 }, { 100, 49 } } },
	};
	struct split split = usual(3);
	struct changed_functions list;

	(void)state;
	split.functions.rows = functions;
	split.functions.nr = ARRAY_SIZE(functions);
	list = changed_functions(&split);
	assert_int_equal(list.nr, 2);
	assert_string_equal(list.rows[0].function->name, "faster");
	assert_near(list.rows[0].saving.saved.mid, 100);
	assert_string_equal(list.rows[1].function->name, "slower");
	assert_near(list.rows[1].saving.saved.mid, -40.33);
	free(list.rows);
	split.nr_rounds = 2;
	assert_false(changed_functions(&split).is_measured);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_parts_add_up),
		cmocka_unit_test(samples_bound_system_time),
		cmocka_unit_test(what_was_not_placed_is_not_zero),
		cmocka_unit_test(the_interval_is_that_of_the_differences),
		cmocka_unit_test(rounds_go_on_while_a_part_is_noisy),
		cmocka_unit_test(only_clear_changes_are_listed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
