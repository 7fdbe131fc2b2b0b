// SPDX-License-Identifier: GPL-2.0
/* What the text report and the page say in the same words. */
#include "base/clock.h"
#include "base/table.h"
#include "model/time/moment.h"
#include "model/time/phases.h"
#include "report/obstacles.h"
#include "report/sentences.h"
#include "report/terminal.h"
#include "report/words.h"

/* "FINE: 5%" would contradict the rule. */
#define ROUNDS_TO_FINE 0.044

char *unseen_sentence(const struct findings *findings)
{
	const struct obstacle_words *words = &obstacle_words[findings->obstacle];
	const struct process_row *unseen = findings->unseen;

	return concat("memperf cannot see the allocator's calls in ",
		      unseen && *unseen->name ? unseen->name : "the program", ", which ",
		      words->what, words->remedy ? ". " : ".", words->remedy, NULL);
}

static char *doubt_sentence(const struct findings *findings)
{
	char estimate[128] = "", *unseen;

	if (findings->doubt == DOUBT_TOO_SHORT)
		return xstrdup(
			"UNKNOWN: the run was too short to judge. Give the program a tenth of a second of work, or more.");
	if (findings->doubt == DOUBT_TOO_WIDE)
		return xasprintf(
			"UNKNOWN: the allocator costs anything from %s to %s of this run. A longer run may narrow that; timing it under another allocator settles it.",
			percent(findings->lost.low).text, percent(findings->lost.high).text);
	if (findings->has_estimate)
		snprintf(estimate, sizeof(estimate), " What could be measured costs %s %s.",
			 percent(findings->lost.mid).text, bounds(&findings->lost).text);
	if (findings->doubt == DOUBT_MISSED)
		return xasprintf(
			"UNKNOWN: memperf missed too much of this run; see 'Not measured'.%s",
			estimate);
	unseen = unseen_sentence(findings);
	return reconcat(unseen, "UNKNOWN: ", unseen, estimate, NULL);
}

char *verdict_sentence(const struct findings *findings)
{
	const struct range *lost = &findings->lost;
	const char *whom = findings->runs.nr ? "these runs" : "this run";
	const char *whose = findings->runs.nr ? "their" : "its";

	if (findings->verdict == VERDICT_UNKNOWN)
		return doubt_sentence(findings);
	if (findings->verdict == VERDICT_SLOWED)
		return xasprintf(
			"SLOWED: %s costs %s %s of %s time %s, which makes %s %.*fx slower than %s could be.",
			findings->allocator, whom, percent(lost->mid).text, whose,
			bounds(lost).text, findings->runs.nr ? "them" : "it",
			lost->mid < 0.2 ? 2 : 1, 1 / (1 - lost->mid),
			findings->runs.nr ? "they" : "it");
	return xasprintf("FINE%s: %s costs %s %s of %s time %s.",
			 findings->not_measured.nr ? " for the causes measured" : "",
			 findings->allocator, whom, percent(fmin(lost->mid, ROUNDS_TO_FINE)).text,
			 whose, bounds(lost).text);
}

char *exception_sentence(const struct findings *findings)
{
	const struct phase *phase = hidden_phase(findings);
	size_t nr_slowed = 0;

	for_each_row(run, &findings->runs)
		nr_slowed += run->verdict == VERDICT_SLOWED;
	if (nr_slowed && findings->verdict != VERDICT_SLOWED)
		return xasprintf(
			"But it slows %zu of the %zu, and a job may wait for its slowest part.",
			nr_slowed, findings->runs.nr);
	if (!phase)
		return NULL;
	return xasprintf(
		"But one phase is slowed: from %.2f s to %.2f s it costs %s %s, mostly in %s. See 'memperf trace'.",
		phase->sum.start_ns / NSEC_PER_SEC,
		(phase->sum.start_ns + phase->sum.length_ns) / NSEC_PER_SEC,
		percent(phase->lost.mid).text, bounds(&phase->lost).text, cause_id(phase->cause));
}
