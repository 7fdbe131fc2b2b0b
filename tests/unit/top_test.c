// SPDX-License-Identifier: GPL-2.0
/* memperf top: reading stat, re-faults, the evidence that a hint needs, and fitting the table. */
#include <locale.h>
#include <math.h>
#include <string.h>
#include <wchar.h>

#include "random.h"
#include "report/words.h"
#include "top/view.h"

#define FAULT_NS 1000
#define SECOND ((double)NSEC_PER_SEC)

static void stat_with_any_name(void **state)
{
	(void)state;
	for (int round = 0; round < 2000; round++) {
		char name[16], text[512], *end;
		struct task_sample sample;

		end = text + sprintf(text, "7 (%s) S", random_text(name, sizeof(name)));
		for (int field = 4; field <= 52; field++)
			end += sprintf(end, " %d", 100 + field);
		assert_true(sample_parse(text, &sample));
		assert_string_equal(sample.stat.name, name);
		assert_int_equal(sample.child_faults, 111);
		assert_int_equal(sample.major_faults, 112);
		assert_int_equal(sample.start_ticks, 122);
		assert_int_equal(sample.rough_resident_pages, 124);
		assert_int_equal(sample.processor, 139);
		text[random_below(strstr(text, " 139") - text)] = '\0';
		assert_false(sample_parse(text, &sample));
	}
}

static struct task_sample sample_of(int64_t faults, int64_t resident_pages, int64_t peak_pages)
{
	return (struct task_sample){ .stat.faults = faults,
				     .footprint = { resident_pages * PAGE_BYTES,
						    peak_pages * PAGE_BYTES } };
}

static double refaults_until(struct task_sample now)
{
	struct task_sample before = sample_of(5000, 1000, 2000);

	return activity_between(&before, &now).refaults;
}

static void refaults_are_faults_beyond_growth(void **state)
{
	struct task_sample after_exec = sample_of(5700, 700, 700);

	(void)state;
	assert_true(refaults_until(sample_of(5900, 1000, 2000)) == 900);
	assert_true(refaults_until(sample_of(5900, 1600, 2000)) == 300);
	assert_true(refaults_until(sample_of(5900, 100, 2000)) == 900);
	/* A huge page, and a new peak that has come and gone. */
	assert_true(refaults_until(sample_of(5001, 1512, 2000)) == 0);
	assert_true(refaults_until(sample_of(9000, 1000, 5000)) == 0);
	after_exec.stat.initial_sp = 1;
	assert_true(refaults_until(after_exec) == 0);
	assert_true(isnan(refaults_until((struct task_sample){ .footprint = { NONE, NONE } })));
}

static void an_id_may_pass_to_another_task(void **state)
{
	struct task_sample before = sample_of(10, 1, 1), later = sample_of(20, 1, 1);

	(void)state;
	assert_true(is_same_task(&before, &later));
	assert_false(is_same_task(&later, &before));
	later.start_ticks++;
	assert_false(is_same_task(&before, &later));
}

static struct activity busy_second(void)
{
	return (struct activity){ .elapsed_ns = SECOND,
				  .cpu_ns = SECOND,
				  .counts = { [PMU_INSTRUCTIONS] = 6e9, [PMU_CYCLES] = 3e9 },
				  .coverage = 1 };
}

static struct activity refaulting_second(void)
{
	struct activity activity = busy_second();

	activity.faults = activity.refaults = 300000;
	activity.system_ns = 0.4 * SECOND;
	return activity;
}

static struct activity stalled_second(int event)
{
	struct activity activity = busy_second();

	activity.counts[PMU_INSTRUCTIONS] = 1e9;
	activity.counts[event] = 5e7;
	return activity;
}

static enum hint hint_after(int nr_times, struct activity activity, int64_t nr_pages)
{
	struct footprint footprint = { PAGE_BYTES, PAGE_BYTES, nr_pages * PAGE_BYTES };
	struct hint_evidence evidence = { 0 };

	while (nr_times--)
		hint_update(&evidence, &activity, &footprint, FAULT_NS);
	return evidence.hint;
}

/* The hint for @activity, once the statements that follow have changed it as "a". */
#define hint_if(base, ...)                \
	({                                \
		struct activity a = base; \
		__VA_ARGS__;              \
		hint_after(1, a, 1000);   \
	})

static void each_hint_has_its_case(void **state)
{
	(void)state;
	assert_int_equal(hint_if(busy_second()), HINT_NONE);
	assert_int_equal(hint_if(refaulting_second()), HINT_REFAULTING);
	assert_int_equal(hint_if(refaulting_second(), a.refaults = 0, a.growth_bytes = 1e9),
			 HINT_GROWING);
	assert_int_equal(hint_if(busy_second(), a.cpu_ns = 0, a.major_faults = 3000), HINT_PAGING);
	assert_int_equal(hint_if(busy_second(), a.system_ns = 0.8 * SECOND), HINT_KERNEL);
	assert_int_equal(hint_if(stalled_second(PMU_CACHE_MISSES)), HINT_MEMORY);
	assert_int_equal(hint_if(stalled_second(PMU_TLB_MISSES)), HINT_TLB);
	assert_int_equal(hint_if(stalled_second(PMU_BRANCH_MISSES)), HINT_BRANCHES);
}

static void thin_evidence_gives_no_hint(void **state)
{
	const struct activity refaulting = refaulting_second(),
			      stalled = stalled_second(PMU_CACHE_MISSES);

	(void)state;
	assert_int_equal(hint_if(refaulting, a.elapsed_ns /= 2), HINT_NONE);
	assert_int_equal(hint_if(refaulting, a.elapsed_ns *= 100), HINT_NONE);
	assert_int_equal(hint_if(refaulting, a.cpu_ns = 0.06 * SECOND), HINT_NONE);
	assert_int_equal(hint_if(refaulting, a.faults = a.refaults = 20000), HINT_NONE);
	assert_int_equal(hint_if(refaulting, a.system_ns = 0.02 * SECOND), HINT_NONE);
	assert_int_equal(hint_if(refaulting, a.child_faults = 50), HINT_NONE);
	assert_int_equal(hint_if(refaulting, a.refaults /= 2), HINT_NONE);
	assert_int_equal(hint_if(refaulting, a.refaults = NAN), HINT_NONE);
	assert_int_equal(hint_if(stalled, a.coverage = 0.1), HINT_NONE);
	assert_int_equal(hint_if(stalled, a.counts[PMU_INSTRUCTIONS] = 6e9), HINT_NONE);
	assert_int_equal(hint_if(stalled, a.counts[PMU_CACHE_MISSES] = 1e5), HINT_NONE);
	assert_int_equal(hint_if(stalled, a.counts[PMU_CYCLES] = NAN), HINT_NONE);
	assert_int_equal(hint_if(stalled, a.counts[PMU_CYCLES] = 0), HINT_NONE);
}

static void evidence_adds_up_and_runs_out(void **state)
{
	struct hint_evidence evidence = { .hint = HINT_REFAULTING, .refaults = 1e9 };
	struct activity brief = refaulting_second(), calm = busy_second();

	(void)state;
	/* Until then, no page need have faulted twice. */
	assert_int_equal(hint_after(3, refaulting_second(), 1000000), HINT_NONE);
	assert_int_equal(hint_after(4, refaulting_second(), 1000000), HINT_REFAULTING);
	brief.elapsed_ns /= 2;
	assert_int_equal(hint_after(2, brief, 1000), HINT_REFAULTING);
	hint_update(&evidence, &calm, &(struct footprint){ 0 }, FAULT_NS);
	assert_int_equal(evidence.hint, HINT_NONE);
}

static int width_of(const char *text)
{
	wchar_t wide[512];

	assert_in_range(mbstowcs(wide, text, ARRAY_SIZE(wide)), 0, ARRAY_SIZE(wide) - 1);
	return wcswidth(wide, ARRAY_SIZE(wide));
}

static void any_text_fits_exactly(void **state)
{
	(void)state;
	assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
	for (int round = 0; round < 5000; round++) {
		int width = (int)random_below(40);
		char tail[24], *text = concat("a日e\u0301", random_text(tail, sizeof(tail)), NULL);
		char *fitted = top_fit(text, width, one_in(2));

		assert_int_equal(width_of(fitted), width);
		assert_true(width < 4 || strstr(fitted, "a日e\u0301"));
		free(fitted);
		free(text);
	}
}

static void any_width_is_filled_and_keeps_what_matters(void **state)
{
	struct top_view view = { 0 };

	(void)state;
	for (int round = 0; round < 5000; round++) {
		int width = 1 + (int)random_below(150), used = -1;
		struct top_layout layout;
		uint64_t shown = 0;

		for (int id = 0; id < NR_HARDWARE_EVENTS; id++)
			view.monitor.events[id].works = one_in(2);
		view.screen = random_below(SCREEN_EVENTS);
		view.sort = TOP_FAULTS + (int)random_below(TOP_EXTRA - TOP_FAULTS);
		layout = top_lay_out(&view, width);
		for (int i = 0; i < layout.nr; i++) {
			assert_true(top_column_works(&view.monitor, layout.places[i].id));
			used += layout.places[i].width + 1;
			shown |= 1ULL << layout.places[i].id;
		}
		assert_int_equal(used, width);
		assert_int_equal(layout.places[layout.nr - 1].id, TOP_COMMAND);
		assert_true(width < 32 || (shown >> TOP_PID & shown >> view.sort & 1));
		assert_true(width < 52 || (shown >> TOP_CPU & shown >> TOP_HINT & 1));
	}
}

static void figures_read_well(void **state)
{
	(void)state;
	assert_string_equal(top_label(NAN, TOP_UNIT_RATE).text, "-");
	assert_string_equal(top_label(0.5, TOP_UNIT_RATE).text, "0.5");
	assert_string_equal(top_label(999999, TOP_UNIT_RATE).text, "1.0M");
	assert_string_equal(top_label(-3145728, TOP_UNIT_BYTE_RATE).text, "-3 MiB");
	assert_string_equal(top_label(0.1234, TOP_UNIT_SHARE).text, "12.3");
	assert_string_equal(top_label(9.9999, TOP_UNIT_SHARE).text, "1000");
	assert_string_equal(top_label(9.999, TOP_UNIT_RATIO).text, "10.0");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(stat_with_any_name),
		cmocka_unit_test(refaults_are_faults_beyond_growth),
		cmocka_unit_test(an_id_may_pass_to_another_task),
		cmocka_unit_test(each_hint_has_its_case),
		cmocka_unit_test(thin_evidence_gives_no_hint),
		cmocka_unit_test(evidence_adds_up_and_runs_out),
		cmocka_unit_test(any_text_fits_exactly),
		cmocka_unit_test(any_width_is_filled_and_keeps_what_matters),
		cmocka_unit_test(figures_read_well),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
