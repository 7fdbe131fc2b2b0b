// SPDX-License-Identifier: GPL-2.0
/* Finds each thread a chunk of the call log to fill. */
#include "agent/log.h"

/* A realloc() makes two, and one more ends the chunk. */
#define MAX_ENTRIES_PER_CALL 3
#define ENTRIES_PER_LINE (LINE_BYTES / sizeof(uint64_t))

static unsigned int take_chunk(struct call_log *log)
{
	for (unsigned int word = 0; word < ARRAY_SIZE(log->taken); word++) {
		uint64_t reserved =
			word == LOG_DISCARD_CHUNK / 64 ? 1 << LOG_DISCARD_CHUNK % 64 : 0;
		uint64_t taken;

		while (~((taken = READ_ONCE(log->taken[word])) | reserved)) {
			unsigned int bit = __builtin_ctzll(~(taken | reserved));

			if (try_cmpxchg(&log->taken[word], taken, taken | 1ULL << bit))
				return word * 64 + bit;
		}
	}
	return LOG_DISCARD_CHUNK;
}

/* Threads that discard get a line each, or they would slow each other down. */
static void start_discarding(struct thread *thread)
{
	thread->log_step = 0;
	thread->log_next = thread->log_last =
		LOG_DISCARD_CHUNK * LOG_CHUNK_ENTRIES +
		(own_slot - segment->slots) * ENTRIES_PER_LINE % LOG_CHUNK_ENTRIES;
}

void log_renew(struct thread *thread, bool has_map)
{
	struct call_log *log = &segment->log;
	bool had_chunk = thread->log_step;
	unsigned int chunk;

	if (had_chunk && !log_is_full(thread))
		return;
	if (had_chunk && has_map)
		log_add(thread, 0, LOG_CHUNK_END);
	start_discarding(thread);
	if (!has_map || READ_ONCE(log->is_closed))
		return;
	chunk = take_chunk(log);
	if (chunk == LOG_DISCARD_CHUNK) {
		__atomic_add_fetch(&log->nr_gaps, 1, __ATOMIC_RELAXED);
		return;
	}
	log->heads[chunk].slot = own_slot - segment->slots;
	store_release(&log->heads[chunk].ticket,
		      __atomic_add_fetch(&log->nr_tickets, 1, __ATOMIC_RELAXED) ?: 1);
	thread->log_next = chunk * LOG_CHUNK_ENTRIES;
	thread->log_last = thread->log_next + LOG_CHUNK_ENTRIES - MAX_ENTRIES_PER_CALL;
	thread->log_step = 1;
}
