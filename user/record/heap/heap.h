/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a running process's object map, trusting none of it. */
#ifndef RECORD_HEAP_HEAP_H
#define RECORD_HEAP_HEAP_H

#include "memperf/object_lookup.h"
#include "record/task/tasks.h"

/* The process must have the agent. */
struct memperf_map heap_of(struct process *process);
bool read_process(pid_t pid, void *to, uint64_t from, size_t size);

/* The stamp of @object, given the entry after its own; 0 if it has none. */
static inline unsigned int stamp_of(const struct process *process,
				    const struct memperf_object *object, uint16_t next_entry)
{
	return object->size > process->image.unstamped_bytes && object->size <= MEMPERF_SMALL_MAX &&
			       memperf_is_stamp(next_entry) ?
		       next_entry :
		       0;
}

/* What lies in one page. */
#define MAX_WINDOW_OBJECTS (PAGE_BYTES / 8)

struct heap_window {
	struct memperf_object
		objects[MAX_WINDOW_OBJECTS]; /* the live ones that start in it, in order */
	uint16_t stamps[MAX_WINDOW_OBJECTS]; /* 0: it has none */
	size_t nr;
	bool ever_used; /* some block has started in it */
};

/* @start is that of a page. */
void heap_read_window(struct process *process, uint64_t start, struct heap_window *window);

#endif
