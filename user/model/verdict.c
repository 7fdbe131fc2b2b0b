// SPDX-License-Identifier: GPL-2.0
/* Runs the model under each scenario, and draws the verdict from the range. */
#include <stdlib.h>

#include "model/range.h"
#include "model/sites.h"
#include "model/stalls.h"
#include "model/timeline.h"

/* Shorter runs are mostly start-up, and give too few polls to tell 5% from none. */
#define MIN_WALL_NS (50 * NSEC_PER_MSEC)
/* Another layout may save this much of the heap's stalls, in ways that no cause covers. */
#define UNEXPLAINED_STALLS 0.2

static void split_by_cause(const struct estimate *estimate, struct outcome *outcome)
{
	double total = 0;

	for_each_row(thread, &estimate->threads) {
		for (int cause = 0; cause < NR_CAUSES; cause++)
			outcome->causes[cause] += critical_ns_of(thread, cause);
	}
	for (int cause = 0; cause < NR_CAUSES; cause++)
		total += outcome->causes[cause];
	if (!total)
		outcome->lost = 0;
	for (int cause = 0; cause < NR_CAUSES; cause++)
		outcome->causes[cause] = outcome->lost * ratio(outcome->causes[cause], total);
}

static struct outcome run_scenario(struct estimate *estimate)
{
	double wall_ns = (double)estimate->profile->run.rows->wall_ns;
	struct outcome outcome = { 0 };
	double agent_ns;

	open_accounts(estimate);
	find_unseen(estimate);
	find_stalls(estimate);
	find_refaults(estimate);
	find_lock_wait(estimate);
	find_slow_calls(estimate);
	find_syscalls(estimate);

	agent_ns = gain_without_agent(estimate);
	outcome.overhead = ratio(agent_ns, wall_ns);
	outcome.lost =
		clamp(ratio(gain_without_agent_and_excess(estimate) - agent_ns, wall_ns - agent_ns),
		      0, MAX_LOST);
	split_by_cause(estimate, &outcome);
	return outcome;
}

static const char *gap_of(const struct estimate *estimate, const struct findings *findings,
			  enum cause cause)
{
	const struct run_row *run = estimate->profile->run.rows;

	if (!findings->subject)
		return "the allocator's calls could not be seen";
	if (!findings->has_estimate)
		return "the run was too short";
	if (!findings->has_calls && cause >= CAUSE_FALSE_SHARING)
		return "without the agent, addresses cannot be traced to objects";
	if (!findings->has_calls && cause >= CAUSE_SYSCALLS && run->timer_mode != TIMER_KERNEL)
		return "without the agent this needs samples of the kernel, which 'sysctl kernel.perf_event_paranoid=1' allows";
	if (cause == CAUSE_REFAULTS && findings->has_calls)
		return refaults_gap(estimate);
	if (cause >= CAUSE_SYSCALLS && run->timer_mode == TIMER_OFF)
		return source_missing(findings->profile, "timer") ?: "there was no timer";
	if (cause >= CAUSE_FALSE_SHARING && findings->subject->heap_hidden > 0)
		return "the program's memory may not be read: it is not dumpable or has changed its user, or kernel.yama.ptrace_scope or a sandbox forbids it";
	return cause == CAUSE_FALSE_SHARING ? false_sharing_gap(estimate) : NULL;
}

int larger_causes_first(const void *a, const void *b)
{
	const struct cause_finding *first = a, *second = b;

	return larger_first(first->lost.mid, second->lost.mid) ?: (int)first->id - (int)second->id;
}

static void list_causes(const struct estimate *estimate, const struct outcome *outcomes,
			struct findings *findings)
{
	for (int cause = 0; cause < NR_CAUSES; cause++) {
		const char *gap = gap_of(estimate, findings, cause);
		struct cause_finding *finding;

		if (gap) {
			push_row(&findings->not_measured, cause, gap);
			continue;
		}
		finding = add_row(&findings->causes);
		finding->id = cause;
		finding->lost = widen((struct range){ outcomes[SCENARIO_LOW].causes[cause],
						      outcomes[SCENARIO_MID].causes[cause],
						      outcomes[SCENARIO_HIGH].causes[cause] },
				      samples_within(findings, findings->wall_ns));
		if (finding->lost.mid > 0)
			find_cause_sites(estimate, findings, finding);
	}
	sort_rows(&findings->causes, larger_causes_first);
}

/* The subject is the process that lost most, or failing that the busiest. */
static void choose_subjects(const struct estimate *estimate, struct findings *findings)
{
	double *critical_ns = xcalloc(estimate->processes.nr, sizeof(*critical_ns));
	double best = -1, best_unseen = -1;

	for_each_row(thread, &estimate->threads)
		critical_ns[thread->row->process] += thread->critical_ns;
	for_each_row(process, &estimate->processes) {
		double claim = critical_ns[process - estimate->processes.rows] +
			       SLOWED_FROM * process->share_ns;

		if (process->is_judged && claim > best) {
			best = claim;
			findings->subject = process->row;
			findings->has_calls = process->calls_are_seen;
			findings->allocator = process->calls_are_seen ?
						      process->row->allocator :
						      process->row->found_allocator;
		}
		if (process->calls_are_seen)
			continue;
		findings->unseen_share +=
			ratio(process->share_ns, (double)estimate->profile->run.rows->wall_ns);
		if (process->share_ns > best_unseen) {
			best_unseen = process->share_ns;
			findings->unseen = process->row;
		}
	}
	if (!findings->subject && findings->unseen)
		findings->allocator = findings->unseen->found_allocator;
	free(critical_ns);
}

void analyse(const struct profile *profile, struct findings *findings)
{
	const struct run_row *run = profile->run.rows;
	struct estimate estimates[NR_SCENARIOS];
	struct outcome outcomes[NR_SCENARIOS];
	const struct estimate *likeliest = &estimates[SCENARIO_MID];

	for (int scenario = 0; scenario < NR_SCENARIOS; scenario++) {
		estimates[scenario] = (struct estimate){ .profile = profile,
							 .costs = profile->calibration.rows,
							 .scenario = scenario };
		outcomes[scenario] = run_scenario(&estimates[scenario]);
	}

	*findings = (struct findings){
		.profile = profile,
		.stacks_in = profile,
		.wall_ns = (double)run->wall_ns,
		.overhead = outcomes[SCENARIO_MID].overhead,
	};
	findings->lost =
		widen((struct range){ outcomes[SCENARIO_LOW].lost, outcomes[SCENARIO_MID].lost,
				      outcomes[SCENARIO_HIGH].lost },
		      samples_within(findings, findings->wall_ns));
	choose_subjects(likeliest, findings);
	findings->has_estimate = findings->subject && run->wall_ns >= MIN_WALL_NS;
	find_accesses(likeliest, findings);
	findings->lost.high = fmin(
		MAX_LOST, findings->lost.high + UNEXPLAINED_STALLS * (1 - findings->lost.high) *
							(findings->stalls[STALL_HEAP_PROGRAM] +
							 findings->stalls[STALL_IN_CALLS]));
	findings->doubt = doubt_about(findings, &findings->lost);
	findings->verdict = verdict_on(findings, &findings->lost);
	list_causes(likeliest, outcomes, findings);
	find_details(likeliest, findings);
	find_regions(profile, findings);
	find_timeline(estimates, outcomes, findings);
	find_phases(findings);

	for (int scenario = 0; scenario < NR_SCENARIOS; scenario++)
		close_accounts(&estimates[scenario]);
}

void findings_free(struct findings *findings)
{
	free(findings->stacks.rows);
	free(findings->losses.rows);
	free(findings->moments.rows);
	free(findings->phases.rows);
	free(findings->runs.rows);
	free(findings->causes.rows);
	free(findings->not_measured.rows);
	free(findings->calls.rows);
	free(findings->threads.rows);
	free(findings->lines.rows);
	for (int kind = 0; kind < NR_REGION_KINDS; kind++)
		free(findings->regions[kind].rows);
}
