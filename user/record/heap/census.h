/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RECORD_HEAP_CENSUS_H
#define RECORD_HEAP_CENSUS_H

#include "record/task/tasks.h"

/* Takes a new census of each process that has outgrown its last. */
void census_update(struct tasks *tasks);

#endif
