/* SPDX-License-Identifier: GPL-2.0 */
/* A ring of page-sized buffers, of which a scheduler polls only the headers. */
#ifndef CHANNELS_H
#define CHANNELS_H

#include "workload.h"

#define CHANNEL_BYTES (4 * KIB)
/* Twice the ways of an L1 set, yet they fit the first-level TLB even at every other page. */
#define CHANNELS 24

struct channel {
	struct channel *next;
	uint64_t pending;
	char buffer[CHANNEL_BYTES - 16];
};

static inline uint64_t poll_channels(struct channel *channels[CHANNELS], long polls)
{
	const struct channel *channel = channels[0];
	uint64_t sum = 0;

	for (int i = 0; i < CHANNELS; i++) {
		channels[i]->next = channels[(i + 1) % CHANNELS];
		channels[i]->pending = i;
	}
	while (polls--) {
		sum += channel->pending;
		channel = channel->next;
	}
	return sum;
}

#endif
