// SPDX-License-Identifier: GPL-2.0
/*
 * Looks up one slot on each page of a big table, at random.
 *
 * The allocator is innocent: the misses in the TLB are those of sparse_sessions, but
 * inside one object, whose layout is the program's.
 */
#include "workload.h"

#define SLOTS 8192

/* An odd number of lines, so every cache set is used. */
struct slot {
	uint64_t token;
	uint64_t requests;
	char buffer[4272];
};

int main(int argc, char **argv)
{
	long requests = scaled(argc, argv, 11000000);
	struct slot *table = checked(malloc(SLOTS * sizeof(*table)));
	uint64_t sum = 1;

	for (int i = 0; i < SLOTS; i++)
		table[i] = (struct slot){ .token = next_random(&sum) };
	while (requests--) {
		struct slot *slot = &table[(sum >> 32) % SLOTS];

		slot->requests++;
		sum = digest(sum + slot->token, 1);
	}
	publish(table);
	free(table);
	return print_checksum(sum);
}
