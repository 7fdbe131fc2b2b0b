/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The one list of causes, in the order of an object's life. Each has a file in
 * cause/ that defines NAME_cause, and a row of words in report/words.c.
 */
#ifndef MODEL_CAUSES_H
#define MODEL_CAUSES_H

/* clang-format off */
#define FOR_EACH_CAUSE(each) \
	each(CAUSE_SLOW_CALLS, slow_calls) \
	each(CAUSE_LOCK_WAIT, lock_wait) \
	each(CAUSE_SYSCALLS, syscalls) \
	each(CAUSE_REFAULTS, refaults) \
	each(CAUSE_FALSE_SHARING, false_sharing) \
	each(CAUSE_CACHE_CONFLICT, cache_conflict) \
	each(CAUSE_CACHE_LOCALITY, cache_locality) \
	each(CAUSE_TLB, tlb)

#define CAUSE_CONSTANT(constant, name) constant,
enum cause {
	FOR_EACH_CAUSE(CAUSE_CONSTANT)
	NR_CAUSES
};
/* clang-format on */

/* When in an object's life the time is lost. */
enum stage {
	STAGE_CALL,	 /* inside the allocator */
	STAGE_FIRST_USE, /* in page faults */
	STAGE_USE,	 /* in the program's own loads and stores */
	NR_STAGES
};

#endif
