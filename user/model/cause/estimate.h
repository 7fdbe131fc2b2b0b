/* SPDX-License-Identifier: GPL-2.0 */
/* What each cause costs each thread, by one reading of the evidence. */
#ifndef MODEL_CAUSE_ESTIMATE_H
#define MODEL_CAUSE_ESTIMATE_H

#include "model/cause/cause.h"
#include "model/cause/table.h"

/* Wall time that a well-behaved allocator would save a thread. Noise can make one negative. */
struct excess {
	double ns[NR_CAUSES];
};

struct estimate {
	struct accounts accounts;
	struct survey survey;
	struct excess *excess; /* by thread */
	struct blames blames[NR_CAUSES];
};

struct estimate estimate_causes(const struct profile *profile, enum scenario scenario);
void estimate_free(struct estimate *estimate);

static inline double total_excess_ns(const struct excess *excess)
{
	double sum = 0;

	for (int cause = 0; cause < NR_CAUSES; cause++)
		sum += excess->ns[cause];
	return sum;
}

#endif
