/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RECORD_HEAP_PLACEMENT_H
#define RECORD_HEAP_PLACEMENT_H

#include "record/heap/heap.h"
#include "x86/decode.h"

/*
 * Fills in what @row says of the small @object's neighbours and companions. Hardware samples have
 * no @source (see struct decoded_access) and no @registers.
 */
void observe_placement(struct process *process, const struct memperf_object *object,
		       uint64_t source, const uint64_t *registers, struct access_row *row);

#endif
