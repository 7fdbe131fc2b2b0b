/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RECORD_PLACEMENT_H
#define RECORD_PLACEMENT_H

#include "record/decode.h"
#include "record/heap.h"

/* Fills in what @row says of the small @object's neighbours and companions. */
void observe_placement(struct process *process, const struct memperf_object *object,
		       const struct decoded_access *access,
		       const uint64_t registers[static NR_REGISTERS], struct access_row *row);

#endif
