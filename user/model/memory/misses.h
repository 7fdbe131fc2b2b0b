/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MODEL_MEMORY_MISSES_H
#define MODEL_MEMORY_MISSES_H

#include "model/memory/stall.h"

/*
 * Moves those of a process's @samples that may have waited to the front, takes the
 * time of likely hits off them, and returns them with the memory that they range over.
 */
struct stalls keep_misses(const struct accounts *accounts, const struct process_account *process,
			  struct stalls samples, struct footprint *footprint);

#endif
