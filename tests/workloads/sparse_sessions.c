// SPDX-License-Identifier: GPL-2.0
/*
 * Looks up small sessions at random, each allocated next to an idle buffer of over a page.
 *
 * To blame: tlb, of the sessions from open_session(). Their lines fit the L2 cache
 * either way, but glibc puts each on a page of its own, and size classes 64 to a page.
 */
#include "workload.h"

/* Several times the entries of a second-level TLB. */
#define SESSIONS 8192
/* With its session it takes an odd number of lines under glibc, so every set is used. */
#define BUFFER_BYTES 4216

/* 56 bytes take 64 under every allocator. */
struct session {
	uint64_t token;
	uint64_t requests;
	char *buffer;
	char peer[32];
};

static struct session *sessions[SESSIONS];

static struct session *open_session(uint64_t token)
{
	struct session *session = checked(malloc(sizeof(*session)));

	session->token = token;
	session->requests = 0;
	session->buffer = checked(malloc(BUFFER_BYTES));
	memset(session->buffer, (int)token, BUFFER_BYTES);
	return session;
}

int main(int argc, char **argv)
{
	long requests = scaled(argc, argv, 30000000);
	uint64_t sum = 1;

	for (int i = 0; i < SESSIONS; i++)
		sessions[i] = open_session(next_random(&sum));
	while (requests--) {
		struct session *session = sessions[(sum >> 32) % SESSIONS];

		session->requests++;
		sum = digest(sum + session->token, 1);
	}
	return print_checksum(sum);
}
