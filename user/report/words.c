// SPDX-License-Identifier: GPL-2.0
/* The names that all formats share. */
#include <string.h>

#include "report/words.h"

const struct cause_words cause_words[NR_CAUSES] = {
	[CAUSE_SLOW_CALLS] = { "slow_calls", "calls take longer than they should" },
	[CAUSE_LOCK_WAIT] = { "lock_wait", "threads wait for its locks" },
	[CAUSE_SYSCALLS] = { "syscalls", "it keeps mapping and unmapping" },
	[CAUSE_REFAULTS] = { "refaults", "memory it gave back faults in again" },
	[CAUSE_FALSE_SHARING] = { "false_sharing", "threads' objects share cache lines" },
	[CAUSE_CACHE_CONFLICT] = { "cache_conflict", "hot objects pile into few cache sets" },
	[CAUSE_CACHE_LOCALITY] = { "cache_locality", "objects used together lie far apart" },
	[CAUSE_TLB] = { "tlb", "hot objects span too many pages" },
};

const char *const verdict_words[] = {
	[VERDICT_FINE] = "fine",
	[VERDICT_SLOWED] = "slowed",
	[VERDICT_UNKNOWN] = "unknown",
};

const char *const sharing_words[NR_SHARINGS] = {
	[SHARING_TRUE] = "true_sharing",
	[SHARING_PROGRAM] = "false_sharing",
	[SHARING_ACTIVE] = "active",
	[SHARING_PASSIVE] = "passive",
};

const char *const call_words[NR_CALL_KINDS] = {
	[CALL_MALLOC] = "malloc",   [CALL_CALLOC] = "calloc", [CALL_REALLOC] = "realloc",
	[CALL_ALIGNED] = "aligned", [CALL_NEW] = "new",	      [CALL_FREE] = "free",
	[CALL_DELETE] = "delete",
};

enum sharing main_sharing(const struct findings *findings)
{
	const struct sharing_finding *active = &findings->sharing[SHARING_ACTIVE];
	const struct sharing_finding *passive = &findings->sharing[SHARING_PASSIVE];

	if (passive->nr_lines && passive->cost >= active->cost)
		return SHARING_PASSIVE;
	return active->nr_lines ? SHARING_ACTIVE : SHARING_NONE;
}

bool is_source_used(const struct findings *findings, const struct source_row *source)
{
	/* The agent is offered to every command, but not every command calls it. */
	return source->started &&
	       (strcmp(source->name, "agent") != 0 || findings->has_calls || findings->calls.nr);
}

char *thread_name(const struct profile *profile, const struct thread_row *thread)
{
	if (thread->tid == NONE)
		return xstrdup("(all later ones)");
	return xasprintf("%lld %s", (long long)thread->tid,
			 thread->name ?: profile->processes.rows[thread->process].name);
}
