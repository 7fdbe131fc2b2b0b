// SPDX-License-Identifier: GPL-2.0
/* The causes of slow accesses and innocent runs that look like them, on imagined runs. */
#include "base/random.h"
#include "scene.h"

#define TEST(name) static void name(__attribute__((unused)) void **state)
#define HEAP 0x10000000
#define NR_SAMPLES 800 /* of a thread's 1000 */

/* The main thread waits for @nr others. */
static struct profile workers_for(int nr, int ms)
{
	struct profile profile = new_scene(ms);

	add_thread(&profile, ms, ENDED_WITH_PROCESS);
	while (nr--)
		act(&profile, add_thread(&profile, ms, ENDED_JOINED),
		    (struct stretch){ 0, ms, .active = 1 });
	return profile;
}

static struct profile workers(int nr)
{
	return workers_for(nr, 1000);
}

static struct access_row load(int64_t thread, int ms, int64_t object, int64_t size)
{
	struct access_row row = {
		.thread = thread,
		.time_ns = ms * MS,
		.cpu = thread,
		.ns = MS,
		.code = NONE,
		.address = object,
		.read_bytes = line_mask(object, 8),
		.object = object,
		.object_size = size,
		.site = NONE,
		.owner = PID + thread,
		.inherited = NONE,
		.in_step = NONE,
		.file_address = NONE,
		.neighbour_bytes[BIN_8_BYTES] = PAGE_BYTES,
		.successor_distance = NONE,
	};

	for (int event = 0; event < NR_EVENTS; event++)
		row.events[event] = NONE;
	return row;
}

/* Two threads, each with a locked increment of its own object, on one line. */
static struct profile counters(void)
{
	struct profile profile = workers(2);

	for (int i = 0; i < 2 * NR_SAMPLES; i++) {
		struct access_row row = load(1 + i % 2, i / 2, HEAP + i % 2 * 32, 16);

		row.written_bytes = row.read_bytes;
		row.locked = 1;
		*add_row(&profile.accesses) = row;
	}
	return profile;
}

static void assert_shares(struct profile profile, enum sharing sharing)
{
	struct judgement result = judge(&profile);

	for (int kind = SHARING_TRUE; kind < NR_SHARINGS; kind++)
		assert_int_equal(result.nr_lines[kind], kind == (int)sharing);
	/* The calibration has a contended increment at five times the cost. */
	assert_float_equal(result.causes[CAUSE_FALSE_SHARING],
			   sharing >= SHARING_ACTIVE ? 0.8 * 0.8 : 0, 0.02);
	assert_float_equal(result.lost, result.causes[CAUSE_FALSE_SHARING], 1e-6);
}

TEST(different_threads_objects_on_a_line_are_active)
{
	assert_shares(counters(), SHARING_ACTIVE);
}

TEST(in_memory_that_another_thread_had_it_is_passive)
{
	struct profile profile = counters();

	for_each_row(row, &profile.accesses)
		row->inherited = row->thread == 1;
	assert_shares(profile, SHARING_PASSIVE);
}

TEST(freeing_anothers_block_elsewhere_leaves_it_active)
{
	struct profile profile = counters();

	for_each_row(row, &profile.accesses)
		row->inherited = 0;
	push_row(&profile.calls, .thread = 1, .kind = CALL_FREE, .remote = 1, .count = 1);
	assert_shares(profile, SHARING_ACTIVE);
}

TEST(unless_the_profile_knows_nothing_more)
{
	struct profile profile = counters();

	push_row(&profile.calls, .thread = 1, .kind = CALL_FREE, .remote = 1, .count = 1);
	assert_shares(profile, SHARING_PASSIVE);
}

TEST(objects_that_one_thread_handed_out_are_the_programs)
{
	struct profile profile = counters();

	for_each_row(row, &profile.accesses)
		row->owner = PID;
	assert_shares(profile, SHARING_PROGRAM);
}

TEST(fields_of_one_object_are_the_programs)
{
	struct profile profile = counters();

	for_each_row(row, &profile.accesses)
		row->object = HEAP;
	assert_shares(profile, SHARING_PROGRAM);
}

TEST(the_same_bytes_are_true_sharing)
{
	struct profile profile = counters();

	for_each_row(row, &profile.accesses)
		row->read_bytes = row->written_bytes = 0xff;
	assert_shares(profile, SHARING_TRUE);
}

TEST(a_line_that_is_only_read_is_not_contended)
{
	struct profile profile = counters();

	for_each_row(row, &profile.accesses)
		row->written_bytes = 0;
	assert_shares(profile, SHARING_NONE);
}

TEST(nor_is_one_on_a_single_cpu)
{
	struct profile profile = counters();

	for_each_row(row, &profile.accesses)
		row->cpu = 0;
	assert_shares(profile, SHARING_NONE);
}

TEST(nor_one_that_threads_use_in_turn)
{
	struct profile profile = counters();

	for_each_row(row, &profile.accesses)
		row->time_ns = row->time_ns / 2 + (row->thread - 1) * 500 * MS;
	assert_shares(profile, SHARING_NONE);
}

/*
 * The counters in a run @factor times as long, of which the recorder kept one sample in @factor.
 * With @turn_ms, only one thread at a time uses the line, for that long.
 */
static struct profile thinned_counters(int factor, int turn_ms)
{
	struct profile profile = workers_for(2, 1000 * factor);
	uint64_t random = 7;

	for (int i = 0; i < 2 * NR_SAMPLES * factor; i++) {
		int ms = i / 2, thread = i % 2;
		struct access_row row = load(1 + thread, ms, HEAP + thread * 32, 16);

		if (next_random(&random) % factor || (turn_ms && ms / turn_ms % 2 != thread))
			continue;
		row.ns *= factor;
		row.written_bytes = row.read_bytes;
		row.locked = 1;
		*add_row(&profile.accesses) = row;
	}
	return profile;
}

TEST(fewer_samples_do_not_make_turns_look_concurrent)
{
	struct profile profile = thinned_counters(64, 2000);

	assert_true(judge(&profile).causes[CAUSE_FALSE_SHARING] < 0.03);
}

TEST(nor_do_they_hide_sharing)
{
	for (int factor = 2; factor <= 128; factor *= 8) {
		struct profile profile = thinned_counters(factor, 0);

		assert_float_equal(judge(&profile).causes[CAUSE_FALSE_SHARING], 0.8 * 0.8, 0.08);
	}
}

TEST(sharing_that_costs_this_machine_nothing_is_not_lost)
{
	struct profile profile = counters();
	struct judgement result;

	for_each_row(row, &profile.accesses)
		row->locked = 0;
	result = judge(&profile);
	assert_int_equal(result.nr_lines[SHARING_ACTIVE], 1);
	assert_int_equal(result.verdict, VERDICT_FINE);
}

TEST(hardware_samples_classify_a_line_but_give_no_time)
{
	struct profile profile = counters();
	struct judgement result;

	for (int i = 0; i < 2; i++) {
		struct access_row row = profile.accesses.rows[i];

		row.cpu = NONE;
		row.ns = 0;
		row.nr_samples = row.events[EVENT_HITM] = 50;
		*add_row(&profile.lines) = row;
	}
	profile.accesses.nr = 0;
	result = judge(&profile);
	assert_int_equal(result.nr_lines[SHARING_ACTIVE], 1);
	assert_float_equal(result.lost, 0, 1e-6);
}

/* One thread stalls on objects of @size, chosen at random from @nr that lie @stride apart. */
static struct profile walk(int64_t nr, int64_t stride, int64_t size)
{
	struct profile profile = workers(1);
	uint64_t random = 7;

	for (int ms = 0; ms < NR_SAMPLES; ms++) {
		int64_t index = next_random(&random) % nr;

		*add_row(&profile.accesses) = load(1, ms, HEAP + index * stride, size);
	}
	return profile;
}

static struct profile with_successors(struct profile profile, int64_t distance, int every)
{
	for_each_row(row, &profile.accesses) {
		row->nr_companions = 1;
		row->successor_distance = (row - profile.accesses.rows) % every ? NONE : distance;
	}
	return profile;
}

static void assert_loses(struct profile profile, enum cause cause, double at_least)
{
	struct judgement result = judge(&profile);

	assert_int_equal(result.verdict, VERDICT_SLOWED);
	assert_float_equal(result.causes[cause], result.lost, 1e-6);
	assert_true(result.lost > at_least && result.lost < 0.8);
}

static void assert_fine(struct profile profile)
{
	assert_int_equal(judge(&profile).verdict, VERDICT_FINE);
}

TEST(a_walk_in_order_over_scattered_objects_is_lost)
{
	assert_loses(with_successors(walk(500000, 64, 48), 1 << 20, 1), CAUSE_CACHE_LOCALITY, 0.65);
}

TEST(but_not_over_adjacent_ones)
{
	assert_fine(with_successors(walk(500000, 64, 48), 64, 1));
}

TEST(nor_by_strides_over_pages_that_were_filled_in_order)
{
	struct profile profile = with_successors(walk(500000, 64, 48), 4096, 1);

	for_each_row(row, &profile.accesses)
		row->nr_pairs = row->nr_ordered_pairs = 63;
	assert_fine(profile);
}

TEST(nor_in_shuffled_order)
{
	/* As many successors as luck gives. */
	assert_fine(with_successors(walk(500000, 64, 48), 1 << 20, 40));
}

TEST(nor_in_a_search_that_meets_successors_half_of_the_time)
{
	struct profile profile = with_successors(walk(500000, 64, 48), 1 << 20, 2);

	assert_float_equal(judge(&profile).lost, 0, 1e-6);
}

TEST(short_hops_count_in_a_page_that_was_filled_in_no_order)
{
	struct profile profile = with_successors(walk(500000, 64, 48), 1024, 1);

	for_each_row(row, &profile.accesses) {
		row->nr_pairs = 60;
		row->nr_ordered_pairs = 10;
	}
	assert_true(judge(&profile).causes[CAUSE_CACHE_LOCALITY] > 0.6);
}

TEST(nor_if_they_all_fit_in_the_cache)
{
	assert_fine(with_successors(walk(200, 64, 48), 1 << 20, 1));
}

static struct profile diluted(struct profile profile)
{
	for_each_row(row, &profile.accesses) {
		row->neighbour_bytes[BIN_8_BYTES] = row->object_size;
		row->neighbour_bytes[BIN_MORE] = (int64_t)PAGE_BYTES - row->object_size;
	}
	return profile;
}

TEST(one_hot_object_a_page_among_cold_ones_is_tlb)
{
	assert_loses(diluted(walk(8000, 4096 + 64, 64)), CAUSE_TLB, 0.4);
}

TEST(neighbours_of_nearly_its_size_are_its_own_kind)
{
	static const struct {
		int64_t size, difference;
		bool dilutes;
	} cases[] = { { 16, 8, false }, { 16, 16, true }, { 64, 24, false }, { 64, 32, true } };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct profile profile = walk(8000, 4096 + 64, cases[i].size);

		for_each_row(row, &profile.accesses) {
			row->neighbour_bytes[BIN_8_BYTES] = cases[i].size;
			row->neighbour_bytes[bin_of(cases[i].difference, cases[i].size)] += 4000;
		}
		assert_int_equal(judge(&profile).causes[CAUSE_TLB] > 0, cases[i].dilutes);
	}
}

TEST(a_length_is_in_the_first_bin_that_holds_it)
{
	uint64_t random = 1;

	for (int i = 0; i < 100000; i++) {
		uint64_t length = next_random(&random) % 600, block = next_random(&random) % 1025;
		uint64_t limits[NR_BINS] = { 8,		16,	   24,	  32,	     block / 8,
					     block / 4, block / 2, block, UINT64_MAX };
		int expected = 0;

		while (length > limits[expected])
			expected++;
		assert_int_equal(bin_of(length, block), expected);
	}
}

TEST(but_not_among_its_own_kind)
{
	assert_fine(walk(8000, 4096 + 64, 64));
}

TEST(objects_in_one_set_are_a_conflict)
{
	assert_loses(walk(400, 4096, 4000), CAUSE_CACHE_CONFLICT, 0.4);
}

TEST(but_not_if_the_program_asked_for_it)
{
	struct profile profile = walk(400, 4096, 4000);

	push_row(&profile.calls, .thread = 1, .kind = CALL_ALIGNED,
		 .size_class = size_class_of(4000), .count = 400);
	assert_fine(profile);
}

TEST(nor_inside_one_array)
{
	struct profile profile = walk(400, 4096, 400L * 4096);

	for_each_row(row, &profile.accesses)
		row->object = HEAP;
	assert_fine(profile);
}

/* Every line of a hundred aligned rows gets its turn. */
static struct profile columns(int64_t stride, bool in_step)
{
	struct profile profile = walk(100, stride, 4096);
	uint64_t random = 3;

	for_each_row(row, &profile.accesses) {
		row->address += (int64_t)(next_random(&random) % 4096);
		*row->neighbour_bytes = NONE;
		row->in_step = in_step;
	}
	return profile;
}

TEST(aligned_rows_swept_in_step_are_a_conflict)
{
	assert_loses(columns(4096, true), CAUSE_CACHE_CONFLICT, 0.3);
}

TEST(a_pointer_far_into_its_row_is_no_sign_of_a_sweep)
{
	struct profile profile = columns(4096, true);

	for_each_row(row, &profile.accesses)
		row->pointer_offset = LINE_BYTES;
	assert_float_equal(judge(&profile).causes[CAUSE_CACHE_CONFLICT], 0, 0);
}

TEST(but_not_staggered_rows)
{
	assert_fine(columns(4096 + 16, true));
}

TEST(nor_rows_read_at_random)
{
	struct profile profile = columns(4096, false);

	assert_float_equal(judge(&profile).lost, 0, 1e-6);
}

/* Moves the timer's samples to the module's table, as misses of one kind. */
static struct profile by_hardware(struct profile profile, enum event event)
{
	for_each_row(row, &profile.accesses) {
		struct access_row *line = add_row(&profile.lines);

		*line = *row;
		line->cpu = NONE;
		line->ns = 0;
		line->events[EVENT_L1_MISS] = line->events[EVENT_TLB_MISS] = 0;
		line->nr_samples = line->events[event] = 1;
	}
	profile.accesses.nr = 0;
	return profile;
}

/* NR_CAUSES: none. */
static void assert_misses(struct profile profile, enum cause cause)
{
	struct judgement result = judge(&profile);

	for (int id = 0; id < NR_CAUSES; id++)
		assert_true(id == (int)cause ? result.misses[id] > 0.3 : result.misses[id] < 0.02);
	assert_float_equal(result.lost, 0, 1e-6);
}

TEST(hardware_samples_get_the_same_causes_but_give_no_time)
{
	assert_misses(by_hardware(walk(400, 4096, 4000), EVENT_L1_MISS), CAUSE_CACHE_CONFLICT);
	assert_misses(by_hardware(with_successors(walk(500000, 64, 48), 1 << 20, 1), EVENT_L1_MISS),
		      CAUSE_CACHE_LOCALITY);
	assert_misses(by_hardware(diluted(walk(8000, 4096 + 64, 64)), EVENT_TLB_MISS), CAUSE_TLB);
}

TEST(and_the_same_acquittals)
{
	assert_misses(by_hardware(walk(400, 4096 + 64, 4000), EVENT_L1_MISS), NR_CAUSES);
	assert_misses(
		by_hardware(with_successors(walk(500000, 64, 48), 1 << 20, 40), EVENT_L1_MISS),
		NR_CAUSES);
	assert_misses(by_hardware(walk(8000, 4096 + 64, 64), EVENT_TLB_MISS), NR_CAUSES);
}

/* The timer's samples of @timed, beside the hardware's of @sampled. */
static struct profile both(struct profile timed, struct profile sampled)
{
	for_each_row(row, &sampled.lines)
		*add_row(&timed.lines) = *row;
	profile_free(&sampled);
	return timed;
}

TEST(hardware_evidence_convicts_with_the_timers_time)
{
	struct profile timed = walk(8000, 4096 + 64, 64);

	for_each_row(row, &timed.accesses)
		*row->neighbour_bytes = NONE;
	assert_loses(both(timed, by_hardware(diluted(walk(8000, 4096 + 64, 64)), EVENT_TLB_MISS)),
		     CAUSE_TLB, 0.4);
}

TEST(hardware_that_sees_no_tlb_misses_overrules_the_calibration)
{
	struct profile profile =
		both(diluted(walk(8000, 4096 + 64, 64)),
		     by_hardware(diluted(walk(8000, 4096 + 64, 64)), EVENT_L1_MISS));

	assert_float_equal(judge(&profile).causes[CAUSE_TLB], 0, 1e-6);
}

TEST(memory_that_the_agent_never_saw_is_never_blamed)
{
	struct profile profile = walk(400, 4096, NONE);

	for_each_row(row, &profile.accesses)
		row->object = row->owner = *row->neighbour_bytes = NONE;
	assert_fine(profile);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(different_threads_objects_on_a_line_are_active),
		cmocka_unit_test(in_memory_that_another_thread_had_it_is_passive),
		cmocka_unit_test(freeing_anothers_block_elsewhere_leaves_it_active),
		cmocka_unit_test(unless_the_profile_knows_nothing_more),
		cmocka_unit_test(objects_that_one_thread_handed_out_are_the_programs),
		cmocka_unit_test(fields_of_one_object_are_the_programs),
		cmocka_unit_test(the_same_bytes_are_true_sharing),
		cmocka_unit_test(a_line_that_is_only_read_is_not_contended),
		cmocka_unit_test(nor_is_one_on_a_single_cpu),
		cmocka_unit_test(nor_one_that_threads_use_in_turn),
		cmocka_unit_test(fewer_samples_do_not_make_turns_look_concurrent),
		cmocka_unit_test(nor_do_they_hide_sharing),
		cmocka_unit_test(sharing_that_costs_this_machine_nothing_is_not_lost),
		cmocka_unit_test(hardware_samples_classify_a_line_but_give_no_time),
		cmocka_unit_test(a_walk_in_order_over_scattered_objects_is_lost),
		cmocka_unit_test(but_not_over_adjacent_ones),
		cmocka_unit_test(nor_by_strides_over_pages_that_were_filled_in_order),
		cmocka_unit_test(nor_in_shuffled_order),
		cmocka_unit_test(nor_in_a_search_that_meets_successors_half_of_the_time),
		cmocka_unit_test(short_hops_count_in_a_page_that_was_filled_in_no_order),
		cmocka_unit_test(nor_if_they_all_fit_in_the_cache),
		cmocka_unit_test(one_hot_object_a_page_among_cold_ones_is_tlb),
		cmocka_unit_test(neighbours_of_nearly_its_size_are_its_own_kind),
		cmocka_unit_test(a_length_is_in_the_first_bin_that_holds_it),
		cmocka_unit_test(but_not_among_its_own_kind),
		cmocka_unit_test(objects_in_one_set_are_a_conflict),
		cmocka_unit_test(but_not_if_the_program_asked_for_it),
		cmocka_unit_test(nor_inside_one_array),
		cmocka_unit_test(aligned_rows_swept_in_step_are_a_conflict),
		cmocka_unit_test(a_pointer_far_into_its_row_is_no_sign_of_a_sweep),
		cmocka_unit_test(but_not_staggered_rows),
		cmocka_unit_test(nor_rows_read_at_random),
		cmocka_unit_test(hardware_samples_get_the_same_causes_but_give_no_time),
		cmocka_unit_test(and_the_same_acquittals),
		cmocka_unit_test(hardware_evidence_convicts_with_the_timers_time),
		cmocka_unit_test(hardware_that_sees_no_tlb_misses_overrules_the_calibration),
		cmocka_unit_test(memory_that_the_agent_never_saw_is_never_blamed),
	};

	return cmocka_run_group_tests_name("stalls", tests, NULL, NULL);
}
