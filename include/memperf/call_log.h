/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The call log: the small blocks that each thread allocates and frees, in order.
 *
 * It is a pool of chunks. A thread takes the lowest free one and fills it, and
 * the recorder reads it, clears it and frees it again. So the log is only as
 * large as the recorder is late. A thread that finds none free never waits: it
 * discards its entries until its next try, and counts a gap.
 */
#ifndef MEMPERF_CALL_LOG_H
#define MEMPERF_CALL_LOG_H

#include <stdint.h>

#define LOG_CHUNK_ENTRIES 1024
/* A million entries are 25 ms of the fastest caller's. */
#define NR_LOG_CHUNKS 1024
/* Never handed out: discarded entries go there. */
#define LOG_DISCARD_CHUNK 0

/* An entry is address << 16 | one of these, or the context of a new block. 0: not yet written. */
enum log_event {
	LOG_FREE,
	LOG_REMOTE_FREE,
	LOG_ALIGNED,   /* a new block, whose place the program has restricted */
	LOG_CHUNK_END, /* has no address */
};

struct chunk_head {
	uint32_t ticket; /* these rise; stored last, and 0 until then */
	uint32_t slot;
};

struct call_log {
	uint64_t taken[NR_LOG_CHUNKS / 64]; /* a bit for each chunk, which the recorder clears */
	uint32_t nr_tickets;
	uint32_t nr_gaps;
	uint32_t is_closed; /* recorder: nobody reads it */
	struct chunk_head heads[NR_LOG_CHUNKS];
	_Alignas(4096) uint64_t entries[NR_LOG_CHUNKS * LOG_CHUNK_ENTRIES];
};

static inline uint64_t log_entry(uint64_t address, unsigned int event)
{
	return address << 16 | event;
}

static inline uint64_t log_entry_address(uint64_t entry)
{
	return entry >> 16;
}

static inline unsigned int log_entry_event(uint64_t entry)
{
	return (uint16_t)entry;
}

#endif
