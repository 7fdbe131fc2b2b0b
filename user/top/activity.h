/* SPDX-License-Identifier: GPL-2.0 */
/* What a task did between two samples, and what that suggests. No I/O, and no clock. */
#ifndef TOP_ACTIVITY_H
#define TOP_ACTIVITY_H

#include "kernel/counter.h"
#include "top/sample.h"

/* The user's events follow the hardware ones. */
#define MAX_EXTRA_EVENTS 8
#define MAX_TOP_EVENTS (NR_HARDWARE_EVENTS + MAX_EXTRA_EVENTS)

/* What was not measured is NAN, which spreads to each sum and fails each comparison. */
struct activity {
	double elapsed_ns;
	double cpu_ns;
	double system_ns;
	double faults;
	double refaults;
	double major_faults;
	double child_faults; /* the process's */
	double growth_bytes; /* likewise; negative if it shrank */
	double counts[MAX_TOP_EVENTS];
	double coverage; /* the least share of the time that any of those was counted */
};

struct activity activity_unknown(void);
/* Whether @now can be a later sample of the same task, and not of one that took over its id. */
bool is_same_task(const struct task_sample *before, const struct task_sample *now);
/* Without counts. A new task's @before is all zeros but for its time. */
struct activity activity_between(const struct task_sample *before, const struct task_sample *now);
/* Threads have no resident size of their own, so they divide the re-faults by their faults. */
void activity_of_thread(struct activity *thread, const struct activity *process);
/* The share of its CPU time, given what one fault costs on this machine. */
double refault_share(const struct activity *activity, double fault_ns);

/* The first that fits is given. */
enum hint {
	HINT_NONE,
	HINT_PAGING,
	HINT_REFAULTING,
	HINT_GROWING,
	HINT_KERNEL,
	HINT_MEMORY,
	HINT_TLB,
	HINT_BRANCHES,
	NR_HINTS
};

struct hint_words {
	const char *word;
	const char *meaning;
	bool may_be_allocator;
};

extern const struct hint_words hint_words[NR_HINTS];

/* All zeros to begin with. */
struct hint_evidence {
	enum hint hint;		/* from the last full window */
	struct activity window; /* since then */
	double refaults;	/* in the unbroken run of windows where they were costly */
};

void hint_update(struct hint_evidence *evidence, const struct activity *activity,
		 const struct footprint *footprint, double fault_ns);

#endif
