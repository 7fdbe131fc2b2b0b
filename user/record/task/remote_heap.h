/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a running process's memory and its object map, trusting none of it. */
#ifndef RECORD_TASK_REMOTE_HEAP_H
#define RECORD_TASK_REMOTE_HEAP_H

#include <sys/types.h>

#include "memperf/object_lookup.h"
#include "memperf/segment.h"

/* Each thread that reads needs a copy of its own. */
struct remote_heap {
	pid_t pid;
	const struct segment *segment;
	uint64_t directory;
	struct memperf_map_memo memo;
};

struct memperf_map map_of(struct remote_heap *heap);
bool read_process(pid_t pid, void *to, uint64_t from, size_t size);

#endif
