/* SPDX-License-Identifier: GPL-2.0 */
/* The agent's side of memperf/session.h. */
#ifndef AGENT_HANDOVER_H
#define AGENT_HANDOVER_H

#include "agent/agent.h"

#pragma GCC visibility push(hidden)

extern struct session session;
extern struct board *board; /* NULL if this process cannot open the recorder's files */

void open_board(void);
/*
 * Puts @size bytes of shared memory in the place of *segment, has @fill write
 * to it, and gives it to the recorder. Returns whether that went through.
 */
bool share_segment(size_t size, void (*fill)(void));

#pragma GCC visibility pop

#endif
