/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a cause's file provides. Its estimator reads, and returns a result: it
 * changes nothing that another sees. Documentation/model.md has the reasoning.
 */
#ifndef MODEL_CAUSE_CAUSE_H
#define MODEL_CAUSE_CAUSE_H

#include "allocators/allocator.h"
#include "model/account/account.h"
#include "model/causes.h"
#include "model/layout/layout.h"
#include "model/memory/stall.h"

/* Without one that it needs, a cause is reported as not measured. */
enum need {
	NEEDS_TIMER = 1 << 0,
	NEEDS_OBJECT_MAP = 1 << 1, /* the agent's, and leave to read it */
	NEEDS_AGENT_OR_KERNEL_SAMPLES = 1 << 2,
	NEEDS_PAGE_PROBES = 1 << 3,   /* where there is an agent */
	NEEDS_SHARING_COSTS = 1 << 4, /* from the calibration, if a line is contended */
	NEEDS_TRACES = 1 << 5
};

/* What the program's own loads and stores waited for. */
struct survey {
	struct stall_survey stalls;
	struct layout_survey layout;
};

/* A sign of when a thread lost time in its own code, or of where, or of both. */
struct blame {
	int64_t thread;
	int64_t time_ns;    /* NONE if not known */
	int64_t site, code; /* frames of the allocation and of the access; likewise */
	double ns;
};

struct blames {
	TABLE_OF(struct blame);
};

/* What one thread was seen to do in one interval. */
struct clues {
	const struct account *thread;
	const struct slice_row *slice;
	double awake_ns;      /* inside calls */
	double code_ns;	      /* the part of that which the number of calls explains */
	double refault_share; /* of its faults */
};

struct cause_type {
	const char *id; /* in every report; scripts rely on it */
	enum stage stage;
	enum strength cure; /* what another allocator needs, to do better */
	unsigned int needs;

	/*
	 * By thread, the wall time that a well-behaved allocator would save. Noise can make one
	 * negative. To be freed.
	 */
	double *(*excess_ns)(const struct accounts *accounts, const struct survey *survey);

	/* A cause of STAGE_USE lists the accesses that it blames. */
	void (*blame)(const struct accounts *accounts, const struct survey *survey,
		      struct blames *blames);

	/* Any other's sites are the stacks of these samples, or if there are none, of the second.
	 */
	enum sample_kind samples, fallback_samples;
	/* An interval's part of the thread's excess, in any unit. NULL: by how busy it was. */
	double (*weight)(const struct clues *clues);
};

#endif
