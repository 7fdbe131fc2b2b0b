/* SPDX-License-Identifier: GPL-2.0 */
#ifndef COMPARE_STACK_STORE_H
#define COMPARE_STACK_STORE_H

#include "base/index.h"
#include "model/sites.h"

/* The stacks of many profiles, each once. */
struct stack_store {
	struct profile profile; /* its binaries, locations, symbols and frames */
	struct index locations, frames;
};

/* The frame of @store that is @frame of the walker's profile; NONE once the store is full. */
int64_t store_stack(struct stack_store *store, const struct walker *walker, int64_t frame);
void stack_store_free(struct stack_store *store);

#endif
