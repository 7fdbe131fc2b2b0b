/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MODEL_MEMORY_DILUTION_H
#define MODEL_MEMORY_DILUTION_H

#include "model/memory/stall.h"

/* What packing the objects of one size would save most by. */
enum packing_gain {
	FEWER_LINES,
	FEWER_PAGES
};

/* By stall's id, the share of its wait saved, for the sizes that gain as @wanted. To be freed. */
double *saved_by_packing(const struct accounts *accounts, const struct process_stalls *stalls,
			 enum packing_gain wanted);

#endif
