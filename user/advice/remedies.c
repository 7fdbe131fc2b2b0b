// SPDX-License-Identifier: GPL-2.0
/* What each kind of setting would gain in this run, whatever the allocator calls it. */
#include <string.h>

#include "advice/remedies.h"

/* Of the loss to a cause, what a setting wins back. Memory that is kept faults no more. */
static const struct range KEEPING_WINS = { 0.8, 1, 1 };
static const struct range ARENAS_WIN = { 0.5, 0.9, 1 };
static const struct range HUGE_PAGES_WIN = { 0, 0.7, 1 };

/* Of the time lost to scattering, about this much is the TLB's. */
#define WALK_SHARE 0.2
/* Of a first touch, about this much is the trap, and the rest is zeroing the page. */
#define TRAP_SHARE 0.7
/* A smaller heap would hardly fill a huge page. */
#define MIN_HUGE_HEAP_BYTES (2 * HUGE_PAGE_BYTES)
/* Large blocks swing the heap too, so bursts of small ones may hide behind them. */
#define MIN_BURST_SHARE 0.2
/* A heap that is never trimmed ends up this much above its old peak, through its gaps. */
#define KEPT_GROWTH 0.25
/* With this many bytes requested for each that is resident, most are never touched. */
#define UNTOUCHED_FACTOR 2

double power_of_two_from(double value)
{
	return exp2(ceil(log2(fmax(1, value))));
}

double heap_bytes(const struct findings *findings)
{
	return fmax((double)findings->subject->peak_live_bytes,
		    or_zero(findings->subject->peak_resident_bytes));
}

/* The most that allocate at once. */
double nr_threads(const struct findings *findings)
{
	const struct profile *profile = findings->profile;
	double most = 1, nr = 0;

	for_each_row(slice, &profile->slices) {
		if (slice > profile->slices.rows && slice->interval != slice[-1].interval)
			nr = 0;
		nr += slice->calls && profile->threads.rows[slice->thread].process ==
					      findings->subject - profile->processes.rows;
		most = fmax(most, nr);
	}
	return most;
}

/* The share of the time in calls that went on blocks of this range of sizes. */
static double share_of_calls(const struct findings *findings, uint64_t above, uint64_t up_to)
{
	double all = 0, within = 0;

	for_each_row(type, &findings->calls) {
		all += type->net_ns;
		if (type->size_class <= size_class_of(up_to) &&
		    (!above || type->size_class > size_class_of(above)))
			within += type->net_ns;
	}
	return ratio(within, all);
}

/* Of the classes that were freed more than once, and so could be used again. */
unsigned int largest_freed_class(const struct findings *findings, unsigned int up_to)
{
	unsigned int largest = 0;

	for_each_row(type, &findings->calls)
		if ((call_frees(type->kind) || type->kind == CALL_REALLOC) && type->count > 1 &&
		    type->size_class <= up_to && type->size_class > largest)
			largest = type->size_class;
	return largest;
}

/* New pages are zero already, whereas a block that is kept has to be zeroed whole. */
static bool zeroes_untouched_memory(const struct findings *findings)
{
	for_each_row(type, &findings->calls)
		if (type->kind == CALL_CALLOC && type->size_class > size_class_of(MIB) &&
		    type->count > 1)
			return (double)findings->subject->peak_live_bytes >
			       UNTOUCHED_FACTOR * or_zero(findings->subject->peak_resident_bytes);
	return false;
}

struct range release_gain(const struct findings *findings)
{
	if (zeroes_untouched_memory(findings))
		return (struct range){ 0 };
	return multiply_ranges(
		add_ranges(loss_to(findings, CAUSE_REFAULTS), loss_to(findings, CAUSE_SYSCALLS)),
		KEEPING_WINS);
}

void explain_keeping(struct plan *plan)
{
	const struct findings *findings = plan->findings;

	plan_explain(plan,
		     loss_to(findings, CAUSE_SYSCALLS).mid > loss_to(findings, CAUSE_REFAULTS).mid ?
			     CAUSE_SYSCALLS :
			     CAUSE_REFAULTS,
		     release_gain(findings),
		     KEPT_GROWTH * or_zero(findings->subject->peak_resident_bytes),
		     "Keep freed memory for reuse; resident size then stays near its peak.");
}

/* A deeper cache helps bursts that fit it, and not a heap that grows for long and then empties. */
static double share_in_bursts(const struct findings *findings)
{
	const struct interval_row *intervals = findings->profile->intervals.rows;
	double bytes = 0, nr = 0, calls = 0, fitting = 0, room;

	for_each_row(type, &findings->calls) {
		if (type->size_class > size_class_of(SMALL_BYTES))
			continue;
		bytes += (double)type->count * (double)size_class_limit(type->size_class);
		nr += (double)type->count;
	}
	room = CACHE_DEPTH * ratio(bytes, nr) * nr_threads(findings);
	for (size_t id = 1; id < findings->moments.nr; id++) {
		double swing = fabs((double)intervals[id].live_bytes -
				    (double)intervals[id - 1].live_bytes);

		calls += findings->moments.rows[id].calls;
		fitting += findings->moments.rows[id].calls * ratio(room, fmax(room, swing));
	}
	return fmax(MIN_BURST_SHARE, ratio(fitting, calls));
}

struct range caching_gain(const struct plan *plan, uint64_t above, uint64_t up_to)
{
	struct range calls = loss_to(plan->findings, CAUSE_SLOW_CALLS);

	if (!above)
		calls.mid *= share_in_bursts(plan->findings);
	return scale_range(multiply_ranges(calls, CACHING_WINS),
			   share_of_calls(plan->findings, above, up_to));
}

void explain_caching(struct plan *plan, struct range gain, double bytes_per_thread)
{
	plan_explain(
		plan, CAUSE_SLOW_CALLS, gain,
		fmin(bytes_per_thread * nr_threads(plan->findings), heap_bytes(plan->findings)),
		"Let each thread cache more freed blocks.");
}

void plan_arenas(struct plan *plan, const char *option, double limit)
{
	struct range gain = multiply_ranges(loss_to(plan->findings, CAUSE_LOCK_WAIT), ARENAS_WIN);
	double wanted = nr_threads(plan->findings);

	if (gain.mid < MIN_ADVISED_GAIN || wanted <= limit)
		return;
	plan_raise(plan, option, wanted);
	plan_explain(plan, CAUSE_LOCK_WAIT, gain,
		     KEPT_GROWTH * or_zero(plan->findings->subject->peak_resident_bytes),
		     "Give each thread an arena of its own.");
}

double number_in(const struct plan *plan, const char *name, double otherwise)
{
	const char *value = setting_in(plan->findings->subject->settings, name);

	return value && strtod(value, NULL) > 0 ? strtod(value, NULL) : otherwise;
}

/* Only where the kernel waits to be asked. Blocks that are left untouched would become resident. */
void plan_huge_pages(struct plan *plan, const char *option, const char *value)
{
	const struct findings *findings = plan->findings;
	const char *mode = findings->profile->run.rows->thp_mode;
	double live_bytes = (double)findings->subject->peak_live_bytes;
	double traps_ns = TRAP_SHARE * live_bytes / PAGE_BYTES *
			  findings->profile->calibration.rows->fault_ns;
	double walks = findings->huge_page_gain +
		       WALK_SHARE * loss_to(findings, CAUSE_CACHE_LOCALITY).mid +
		       ratio(traps_ns, (double)findings->profile->run.rows->wall_ns);
	struct range gain = multiply_ranges(
		add_ranges(loss_to(findings, CAUSE_TLB), (struct range){ walks, walks, walks }),
		HUGE_PAGES_WIN);

	if (gain.mid < MIN_ADVISED_GAIN || !mode || strcmp(mode, "madvise") != 0 ||
	    live_bytes < MIN_HUGE_HEAP_BYTES ||
	    live_bytes > (double)findings->subject->peak_resident_bytes)
		return;
	plan_set(plan, option, value);
	plan_explain(plan, CAUSE_TLB, gain, HUGE_PAGE_BYTES * nr_threads(findings),
		     "Put the heap in huge pages.");
}
