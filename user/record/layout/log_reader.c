// SPDX-License-Identifier: GPL-2.0
/* The program can overwrite the log. That spoils the placement, and nothing else. */
#include <stdlib.h>
#include <string.h>

#include "base/compiler.h"
#include "record/layout/log_reader.h"

/* Most entries miss the cache in the placement's table, so it is fetched this far ahead. */
#define PREFETCH_DISTANCE 8

struct chunk {
	unsigned int index;
	struct chunk_head head;
};

/* Tickets wrap round. */
static int older_first(const void *a, const void *b)
{
	return (int32_t)(((const struct chunk *)a)->head.ticket -
			 ((const struct chunk *)b)->head.ticket);
}

static size_t list_chunks(struct call_log *log, struct chunk chunks[static NR_LOG_CHUNKS])
{
	/* A later chunk might be listed without the one before it, which the scan had passed. */
	uint32_t last_ticket = load_acquire(&log->nr_tickets);
	size_t nr = 0;

	for (unsigned int word = 0; word < ARRAY_SIZE(log->taken); word++) {
		for (uint64_t bits = READ_ONCE(log->taken[word]); bits; bits &= bits - 1) {
			unsigned int index = word * 64 + __builtin_ctzll(bits);
			uint32_t ticket = load_acquire(&log->heads[index].ticket);

			if (ticket && (int32_t)(last_ticket - ticket) >= 0)
				chunks[nr++] =
					(struct chunk){ index, { ticket, log->heads[index].slot } };
		}
	}
	qsort(chunks, nr, sizeof(*chunks), older_first);
	return nr;
}

static void apply(const struct segment *segment, unsigned int slot, uint64_t entry,
		  struct placement *placement)
{
	uint64_t address = log_entry_address(entry);
	unsigned int event = log_entry_event(entry);

	if (event >= MEMPERF_FIRST_CONTEXT)
		placement_add(placement, slot, address, READ_ONCE(segment->contexts[event].size),
			      event);
	else if (event == LOG_ALIGNED)
		placement_forget(placement, address);
	else
		placement_remove(placement, slot, address, event == LOG_REMOTE_FREE);
}

static void free_chunk(struct call_log *log, unsigned int index)
{
	memset(&log->entries[(size_t)index * LOG_CHUNK_ENTRIES], 0,
	       LOG_CHUNK_ENTRIES * sizeof(*log->entries));
	log->heads[index].ticket = 0;
	__atomic_and_fetch(&log->taken[index / 64], ~(1ULL << index % 64), __ATOMIC_RELEASE);
}

static size_t read_chunk(struct log_reader *reader, struct segment *segment,
			 const struct chunk *chunk, struct placement *placement)
{
	const uint64_t *entries = &segment->log.entries[(size_t)chunk->index * LOG_CHUNK_ENTRIES];
	size_t first = reader->nr_read[chunk->index], next = first;
	uint64_t entry = 0;

	/* A full chunk is in another core's cache, and its lines can come over together. */
	for (size_t i = first; entries[LOG_CHUNK_ENTRIES * 7 / 8] && i < LOG_CHUNK_ENTRIES;
	     i += LINE_BYTES / sizeof(*entries))
		__builtin_prefetch(&entries[i], 1);
	for (; next < LOG_CHUNK_ENTRIES; next++) {
		entry = READ_ONCE(entries[next]);
		if (!entry || entry == LOG_CHUNK_END)
			break;
		if (next + PREFETCH_DISTANCE < LOG_CHUNK_ENTRIES)
			placement_prefetch(placement,
					   log_entry_address(entries[next + PREFETCH_DISTANCE]));
		apply(segment, chunk->head.slot, entry, placement);
	}
	reader->nr_read[chunk->index] = entry ? 0 : next;
	if (entry)
		free_chunk(&segment->log, chunk->index);
	return next - first;
}

size_t log_read(struct log_reader *reader, struct segment *segment, struct placement *placement)
{
	struct chunk chunks[NR_LOG_CHUNKS];
	uint32_t nr_gaps = READ_ONCE(segment->log.nr_gaps);
	size_t nr_chunks = list_chunks(&segment->log, chunks), nr = 0;

	for (size_t i = 0; i < nr_chunks; i++)
		nr += read_chunk(reader, segment, &chunks[i], placement);
	if (nr_gaps != reader->nr_gaps)
		placement_note_gap(placement);
	reader->nr_gaps = nr_gaps;
	return nr;
}
