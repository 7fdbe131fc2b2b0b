/* SPDX-License-Identifier: GPL-2.0 */
/* Builds the profiles of imagined runs, whose true loss is known by construction. */
#ifndef SCENE_H
#define SCENE_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "model/verdict/analyse.h"

#define MS NSEC_PER_MSEC
#define STEP_MS 20
#define PID 100

/* What a thread does from one moment to another, in shares of that time. */
struct stretch {
	int from_ms, to_ms;
	double active, locked, asleep;
	double in_code, in_syscalls; /* parts of @active */
	int64_t calls_per_ms, faults_per_ms;
};

static inline struct profile new_scene(int wall_ms)
{
	struct profile profile = { 0 };

	push_row(&profile.run, .memperf_version = "", .wall_ns = wall_ms * MS, .nr_cpus = 8,
		 .nr_polls = wall_ms, .poll_ns_squared = 1e12 * wall_ms, .timer_mode = TIMER_KERNEL,
		 .timer_period_ns = MS);
	push_row(&profile.calibration, .call_ns = 4, .carve_ns = 10, .shared_call_ns = 50,
		 .line_transfer_ns = 60, .fault_ns = 2000, .release_ns = 200,
		 .zero_ns_per_byte = 0.05, .copy_ns_per_byte = 0.1,
		 .dense_ns = { 1.5, 4, 4, 6, 60, 100, 130 },
		 .sparse_ns = { 1.5, 1.5, 1.5, 3, 6, 20, 45 }, .stream_ns = 8,
		 .alone_ns = { 2, 1.5, 6 }, .shared_ns = { 2, 3, 30 }, .l1_sets = 64, .l1_ways = 8,
		 .tick_ns = 4);
	push_row(&profile.processes, .pid = PID, .parent = NONE, .name = "app",
		 .allocator = "glibc", .probed = 1, .peak_resident_bytes = 64 << 20,
		 .peak_live_bytes = 16 << 20);
	for (int end_ms = STEP_MS; end_ms <= wall_ms; end_ms += STEP_MS)
		push_row(&profile.intervals, .end_ns = end_ms * MS, .resident_bytes = NONE);
	return profile;
}

/* The first is the main thread. */
static inline int64_t add_thread(struct profile *profile, int end_ms, enum thread_ending ending)
{
	return push_row(&profile->threads, .tid = PID + (int64_t)profile->threads.nr,
			.end_ns = end_ms * MS, .ending = ending, .nr_paces = 1, .pace = 1);
}

static inline int64_t part(double share, int64_t whole)
{
	return (int64_t)(share * (double)whole + 0.5);
}

static inline void act(struct profile *profile, int64_t thread, struct stretch does)
{
	struct thread_row *row = &profile->threads.rows[thread];
	int64_t length_ms = does.to_ms - does.from_ms, step_ns = STEP_MS * MS;
	double inside = does.in_code + does.in_syscalls + does.locked;

	for (int ms = does.from_ms; ms < does.to_ms; ms += STEP_MS)
		push_row(&profile->slices, .interval = ms / STEP_MS, .thread = thread,
			 .active_ns = part(does.active, step_ns),
			 .lock_ns = part(does.locked, step_ns),
			 .sleep_ns = part(does.asleep, step_ns), .inside_ns = part(inside, step_ns),
			 .calls = does.calls_per_ms * STEP_MS,
			 .faults = does.faults_per_ms * STEP_MS);
	push_row(&profile->calls, .thread = thread, .kind = CALL_MALLOC,
		 .count = does.calls_per_ms * length_ms, .reused = does.calls_per_ms * length_ms,
		 .inside_ns = part(inside, length_ms * MS));
	row->cpu_ns += part(does.active, length_ms * MS);
	row->faults += does.faults_per_ms * length_ms;
	row->timer_samples += part(does.active, length_ms);
	row->places[PLACE_ALLOCATOR] += part(does.in_code, length_ms);
	row->places[PLACE_ALLOCATOR_MEMORY_SYSCALL] += part(does.in_syscalls, length_ms);
	row->places[PLACE_PROGRAM_FAULT] += does.faults_per_ms * length_ms / 500;
	row->places[PLACE_PROGRAM] +=
		part(does.active - does.in_code - does.in_syscalls, length_ms) -
		does.faults_per_ms * length_ms / 500;
}

static inline int by_interval(const void *a, const void *b)
{
	return (int)(((const struct slice_row *)a)->interval -
		     ((const struct slice_row *)b)->interval);
}

static inline void share_time(struct profile *profile)
{
	double *busy = xcalloc(profile->intervals.nr, sizeof(*busy));

	sort_rows(&profile->slices, by_interval);
	for_each_row(slice, &profile->slices)
		busy[slice->interval] += (double)(slice->active_ns + slice->lock_ns) / STEP_MS / MS;
	for_each_row(slice, &profile->slices)
		slice->share_ns = part(busy[slice->interval] > 1 ? 1 / busy[slice->interval] : 1,
				       slice->active_ns + slice->lock_ns);
	free(busy);
}

struct judgement {
	enum verdict verdict;
	enum doubt doubt;
	double lost, high;
	double causes[NR_CAUSES]; /* -1: not measured */
	double misses[NR_CAUSES]; /* shares of the hardware's */
	size_t nr_lines[NR_SHARINGS];
};

/* Checks what must hold of any findings, and frees the profile. */
static inline struct judgement judge(struct profile *profile)
{
	struct judgement result;
	struct findings findings;
	double sum = 0;

	share_time(profile);
	analyse(profile, &findings);
	result = (struct judgement){ .verdict = findings.verdict,
				     .doubt = findings.doubt,
				     .lost = findings.lost.mid,
				     .high = findings.lost.high };
	for_each_row(gap, &findings.not_measured)
		result.causes[gap->id] = -1;
	for_each_row(cause, &findings.causes) {
		result.causes[cause->id] = cause->lost.mid;
		result.misses[cause->id] =
			findings.blamed_misses[cause->id] / (findings.nr_misses ?: 1);
		sum += cause->lost.mid;
	}
	for (int sharing = 0; sharing < NR_SHARINGS; sharing++)
		result.nr_lines[sharing] = findings.sharing[sharing].nr_lines;

	assert_int_equal(findings.causes.nr + findings.not_measured.nr, NR_CAUSES);
	assert_true(findings.lost.low >= 0 && findings.lost.low <= findings.lost.mid);
	assert_true(findings.lost.mid <= findings.lost.high && findings.lost.high < 1);
	if (findings.has_estimate)
		assert_float_equal(sum, findings.lost.mid, 1e-6);
	findings_free(&findings);
	profile_free(profile);
	return result;
}

#endif
