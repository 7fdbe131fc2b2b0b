/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MODEL_CAUSE_TABLE_H
#define MODEL_CAUSE_TABLE_H

#include "allocators/allocator.h"
#include "model/causes.h"

struct cause_type;
extern const struct cause_type *const cause_types[NR_CAUSES];

/* All that the layers above the model need of a cause. */
const char *cause_id(enum cause cause);
enum stage cause_stage(enum cause cause);
enum strength cause_cure(enum cause cause);

#endif
