// SPDX-License-Identifier: GPL-2.0
/*
 * Searches a list of small index entries, each allocated next to a record that is
 * never read again.
 *
 * To blame: cache_locality, of the entries from add_entry(). glibc lays each between two
 * records, so most of every line fetched is cold; size classes pack the entries.
 */
#include "workload.h"

/* Packed, they fit an L2 cache; at a line each they do not. */
#define ENTRIES 24000
#define RECORD_BYTES 136

struct entry {
	struct entry *next;
	uint64_t key;
	char *record;
};

static struct entry *add_entry(struct entry *head, uint64_t key)
{
	struct entry *entry = checked(malloc(sizeof(*entry)));

	entry->next = head;
	entry->key = key;
	entry->record = checked(malloc(RECORD_BYTES));
	memset(entry->record, (int)key, RECORD_BYTES);
	return entry;
}

static uint64_t count_below(const struct entry *entry, uint64_t limit)
{
	uint64_t count = 0;

	for (; entry; entry = entry->next)
		count += entry->key < limit;
	return count;
}

int main(int argc, char **argv)
{
	long searches = scaled(argc, argv, 8000);
	struct entry *head = NULL;
	uint64_t seed = 1, sum = 0;

	for (int i = 0; i < ENTRIES; i++)
		head = add_entry(head, next_random(&seed));
	while (searches--)
		sum += count_below(head, next_random(&seed));
	return print_checksum(sum);
}
