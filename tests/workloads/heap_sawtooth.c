// SPDX-License-Identifier: GPL-2.0
/*
 * A batch job that loads 10 MiB of small records, sums them and drops them all.
 *
 * To blame: refaults in load_batch(). glibc trims the emptied heap after each
 * batch, and the next batch faults the same pages back in.
 */
#include "workload.h"

#define RECORDS_PER_BATCH 20000
#define STEPS_PER_RECORD 100

struct record {
	struct record *next;
	uint64_t columns[62];
};

static struct record *load_batch(uint64_t seed)
{
	struct record *head = NULL, **tail = &head;

	for (int i = 0; i < RECORDS_PER_BATCH; i++) {
		struct record *record = checked(malloc(sizeof(*record)));

		seed = digest(seed, STEPS_PER_RECORD);
		memset(record->columns, (int)seed, sizeof(record->columns));
		record->next = NULL;
		*tail = record;
		tail = &record->next;
	}
	return head;
}

/* Oldest first: the thread cache keeps the first few, which must not pin the heap's top. */
static uint64_t drain_batch(struct record *record)
{
	uint64_t sum = 0;

	while (record) {
		struct record *next = record->next;

		sum += record->columns[0];
		free(record);
		record = next;
	}
	return sum;
}

int main(int argc, char **argv)
{
	long batches = scaled(argc, argv, 55);
	uint64_t sum = 1;

	while (batches--)
		sum += drain_batch(load_batch(sum));
	return print_checksum(sum);
}
