// SPDX-License-Identifier: GPL-2.0
/*
 * A session store far larger than the CPU's caches, whose entries expire in random
 * order and are replaced.
 *
 * The allocator is innocent: free() is slow because it misses the cache, but under
 * an allocator that leaves the object alone the program takes that miss itself
 * when it fills the replacement.
 */
#include "workload.h"

#define SESSIONS 600000
#define STEPS_PER_SESSION 150

/* 248 bytes take 256 under every allocator. */
struct session {
	uint64_t id;
	char state[240];
};

static struct session *sessions[SESSIONS];

static struct session *open_session(uint64_t id)
{
	struct session *session = checked(malloc(sizeof(*session)));

	session->id = id;
	memset(session->state, (int)id, sizeof(session->state));
	return session;
}

int main(int argc, char **argv)
{
	long expiries = scaled(argc, argv, 600000);
	uint64_t sum = 1;

	for (int i = 0; i < SESSIONS; i++)
		sessions[i] = open_session(i);
	while (expiries--) {
		uint64_t expired = (sum >> 32) % SESSIONS;

		free(sessions[expired]);
		sessions[expired] = open_session(sum);
		sum = digest(sum, STEPS_PER_SESSION);
	}
	publish(sessions);
	return print_checksum(sum);
}
