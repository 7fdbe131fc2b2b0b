// SPDX-License-Identifier: GPL-2.0
/*
 * Loads a large store of small records and keeps them until it exits.
 *
 * The allocator is innocent: many page faults happen inside its calls, as it
 * writes headers and free lists, but each page is touched for the first time.
 */
#include "workload.h"

#define STEPS_PER_RECORD 400

/* 1,016 bytes take 1 KiB under every allocator, so all of them touch as many pages. */
struct record {
	struct record *next;
	char text[1008];
};

static struct record *store;

int main(int argc, char **argv)
{
	long records = scaled(argc, argv, 350000);
	uint64_t sum = 1;

	while (records--) {
		struct record *record = checked(malloc(sizeof(*record)));

		sum = digest(sum, STEPS_PER_RECORD);
		memset(record->text, (int)sum, sizeof(record->text));
		record->next = store;
		store = record;
	}
	publish(store);
	return print_checksum(sum);
}
