/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The writing side of the call log. It goes when the map does, so only a thread
 * that holds a leaf may write to it.
 */
#ifndef AGENT_LOG_H
#define AGENT_LOG_H

#include "agent/agent.h"

/* At the start of a call that takes no short cut: makes room for that call's entries. */
__attribute__((visibility("hidden"))) void log_renew(struct thread *thread, bool has_map);

static inline bool log_is_full(const struct thread *thread)
{
	return thread->log_next > thread->log_last;
}

/* For a block of context @id. */
static inline enum log_event free_event(const struct thread *thread, unsigned int id)
{
	return contexts[id].tid != thread->owner ? LOG_REMOTE_FREE : LOG_FREE;
}

static inline void log_add(struct thread *thread, uintptr_t block, unsigned int event)
{
	size_t next = thread->log_next;

	WRITE_ONCE(segment->log.entries[next], log_entry(block, event));
	thread->log_next = next + thread->log_step;
}

#endif
