// SPDX-License-Identifier: GPL-2.0
/* Reads a running process's object map, trusting none of it. */
#include <errno.h>
#include <sys/uio.h>

#include "kernel/survive.h"
#include "record/heap/heap.h"

/* The contexts are in the segment, which is at hand. No process has this address. */
#define CONTEXTS_ADDRESS (1ULL << 63)
#define WINDOW_ENTRIES (PAGE_BYTES >> MEMPERF_ENTRY_SHIFT)

static bool try_reading(void)
{
	return !process_vm_readv(getpid(), NULL, 0, NULL, 0, 0);
}

bool read_process(pid_t pid, void *to, uint64_t from, size_t size)
{
	static int allowed = NONE;

	if (allowed == NONE)
		allowed = survives(try_reading);
	if (!allowed) {
		errno = EPERM;
		return false;
	}
	return process_vm_readv(pid, &(struct iovec){ to, size }, 1,
				&(struct iovec){ (void *)from, size }, 1, 0) == (ssize_t)size;
}

static bool read_map(void *target, void *to, __u64 from, size_t size)
{
	const struct process *process = target;
	uint64_t offset = from - CONTEXTS_ADDRESS;

	if (offset > sizeof(process->segment->contexts) - size)
		return read_process(process->pid, to, from, size);
	memcpy(to, (char *)process->segment->contexts + offset, size);
	return true;
}

struct memperf_map heap_of(struct process *process)
{
	return (struct memperf_map){ read_map,
				     process,
				     { process->image.map_directory, CONTEXTS_ADDRESS },
				     &process->map_memo };
}

static void add_object(const struct memperf_map *map, uint64_t start, const uint16_t *entries,
		       struct heap_window *window)
{
	uint16_t entry = entries[0];
	struct memperf_object *object = &window->objects[window->nr];

	window->ever_used |= entry != MEMPERF_ENTRY_UNUSED;
	if (entry < MEMPERF_FIRST_CONTEXT)
		return;
	memperf_map_describe(map, start, entry, object);
	if (object->size || memperf_find_large(map, start, object))
		window->stamps[window->nr++] = stamp_of(map->target, object, entries[1]);
}

void heap_read_window(struct process *process, uint64_t start, struct heap_window *window)
{
	uint16_t even[WINDOW_ENTRIES + 1] = { 0 }, odd[WINDOW_ENTRIES + 1] = { 0 };
	struct memperf_map map = heap_of(process);

	window->nr = 0;
	window->ever_used = false;
	if (!memperf_map_entries(&map, start, even, WINDOW_ENTRIES))
		return;
	/* Reading what was never written would give the target page tables for it. */
	if (process->image.unstamped_bytes)
		memperf_map_entries(&map, start + 8, odd, WINDOW_ENTRIES);
	for (size_t i = 0; i < WINDOW_ENTRIES; i++) {
		add_object(&map, start + (i << MEMPERF_ENTRY_SHIFT), &even[i], window);
		add_object(&map, start + (i << MEMPERF_ENTRY_SHIFT) + 8, &odd[i], window);
	}
}
