// SPDX-License-Identifier: GPL-2.0
/*
 * Looks at where the allocator put an object that a thread stalled on: what
 * shares its page, and where the objects are that the program uses along with it.
 *
 * A companion comes from the same call, and is in a register, next in the array
 * that the object was reached through, or a few pointers on from it. A successor is
 * a companion that was allocated just before or after it.
 */
#include <string.h>

#include "record/heap/placement.h"

/* Links come early in an object. */
#define MAX_WORDS 8
/* Pointers into an object, past a header, are at most this many entries from its start. */
#define HEADER_ENTRIES 3
/* Bounds the reads for one sample. */
#define MAX_VISITS 24

struct relative {
	struct memperf_object object;
	unsigned int stamp;
};

struct search {
	struct process *process;
	struct memperf_map map;
	struct access_row *row;
	struct relative visited[MAX_VISITS]; /* the first is the object itself */
	size_t nr;
};

static bool find_relative(const struct search *search, uint64_t pointer, struct relative *found)
{
	uint64_t first = (pointer & ~15ULL) - ((uint64_t)HEADER_ENTRIES << MEMPERF_ENTRY_SHIFT);
	uint16_t entries[HEADER_ENTRIES + 2];

	if (pointer % 8 || pointer < MEMPERF_LEAF_BYTES / 64 ||
	    memperf_entry_index(first) + ARRAY_SIZE(entries) > MEMPERF_NR_ENTRIES ||
	    !memperf_map_entries(&search->map, first, entries, ARRAY_SIZE(entries)))
		return false;
	for (int i = HEADER_ENTRIES; i >= 0; i--) {
		if (entries[i] < MEMPERF_FIRST_CONTEXT)
			continue;
		memperf_map_describe(&search->map, first + ((uint64_t)i << MEMPERF_ENTRY_SHIFT),
				     entries[i], &found->object);
		found->stamp = stamp_of(search->process, &found->object, entries[i + 1]);
		return memperf_object_holds(&found->object, pointer) && found->stamp;
	}
	return false;
}

/* As closely as stamps can tell: two allocations in a row may straddle a tick. */
static bool allocated_together(const struct relative *first, const struct relative *second)
{
	return first->object.tid == second->object.tid &&
	       (first->stamp - second->stamp + 1) % MEMPERF_NR_STAMPS <= 2;
}

static void visit(struct search *search, uint64_t pointer)
{
	const struct relative *self = search->visited;
	struct relative *other = &search->visited[search->nr];
	struct access_row *row = search->row;
	int64_t distance;

	for (size_t i = 0; i < search->nr; i++)
		if (memperf_object_holds(&search->visited[i].object, pointer))
			return;
	if (search->nr == MAX_VISITS || !find_relative(search, pointer, other))
		return;
	search->nr++;
	if ((other->object.context ^ self->object.context) & ~MEMPERF_CONTEXT_INHERITED)
		return;
	row->nr_companions++;
	distance = llabs((int64_t)other->object.start - (int64_t)self->object.start);
	if (allocated_together(self, other) &&
	    (row->successor_distance == NONE || distance < row->successor_distance))
		row->successor_distance = distance;
}

static void visit_words(struct search *search, uint64_t address, size_t nr)
{
	uint64_t words[MAX_WORDS];

	if (nr > MAX_WORDS)
		nr = MAX_WORDS;
	if (!read_process(search->process->pid, words, address, nr * sizeof(*words)))
		return;
	for (size_t i = 0; i < nr; i++)
		visit(search, words[i]);
}

/* Only memory that the program is known to use is read: the line of its own last load. */
static void visit_next_slots(struct search *search, uint64_t source)
{
	uint64_t slots[LINE_BYTES / 8];

	if (!read_process(search->process->pid, slots, source & -LINE_BYTES, sizeof(slots)))
		return;
	for (size_t i = 1; i < ARRAY_SIZE(slots); i++) {
		if (memperf_object_holds(&search->visited->object, slots[i]))
			visit(search, slots[i - 1]);
		if (memperf_object_holds(&search->visited->object, slots[i - 1]))
			visit(search, slots[i]);
	}
}

static void find_successors(struct search *search, uint64_t source, const uint64_t *registers)
{
	if (source)
		visit_next_slots(search, source);
	for (int i = 0; registers && i < NR_REGISTERS && search->row->successor_distance == NONE;
	     i++)
		if (i != REGISTER_SP)
			visit(search, registers[i]);
	for (size_t i = 0; i < search->nr && search->row->successor_distance == NONE; i++) {
		const struct relative *relative = &search->visited[i];

		if (allocated_together(search->visited, relative))
			visit_words(search, relative->object.start, relative->object.size / 8);
	}
}

static void add_neighbour(const struct memperf_object *self, const struct memperf_object *other,
			  uint64_t page, struct access_row *row)
{
	uint64_t start = other->start > page ? other->start : page;
	uint64_t end = other->start + other->size;
	uint64_t difference = llabs((int64_t)other->size - (int64_t)self->size);

	if (end > page + PAGE_BYTES)
		end = page + PAGE_BYTES;
	row->neighbour_bytes[bin_of(difference, self->size)] += (int64_t)(end - start);
}

static void count_pairs(const struct heap_window *window, struct access_row *row)
{
	struct relative last = { 0 };

	for (size_t i = 0; i < window->nr; i++) {
		struct relative next = { window->objects[i], window->stamps[i] };

		if (!next.stamp)
			continue;
		row->nr_pairs += !!last.stamp;
		row->nr_ordered_pairs += last.stamp && allocated_together(&last, &next);
		last = next;
	}
}

/* Within its own page, which an allocator with size classes gives to one size. */
static void measure_neighbours(struct process *process, const struct memperf_object *self,
			       struct access_row *row)
{
	struct memperf_map map = heap_of(process);
	uint64_t page = self->start & -PAGE_BYTES;
	struct memperf_object first;
	struct heap_window window;

	heap_read_window(process, page, &window);
	memset(row->neighbour_bytes, 0, sizeof(row->neighbour_bytes));
	if ((!window.nr || window.objects->start > page) &&
	    memperf_object_lookup(&map, page, &first))
		add_neighbour(self, &first, page, row);
	for (size_t i = 0; i < window.nr; i++)
		add_neighbour(self, &window.objects[i], page, row);
	count_pairs(&window, row);
}

void observe_placement(struct process *process, const struct memperf_object *object,
		       uint64_t source, const uint64_t *registers, struct access_row *row)
{
	struct search search = { .process = process, .map = heap_of(process), .row = row, .nr = 1 };

	measure_neighbours(process, object, row);
	if (find_relative(&search, object->start, search.visited))
		find_successors(&search, source, registers);
}
