// SPDX-License-Identifier: GPL-2.0
/*
 * Searches a binary tree of titles, each node allocated next to the long text it names.
 *
 * To blame: tlb, of the nodes from new_document(). The tree fits the L2 cache either
 * way, but under glibc every step down it is to another page.
 */
#include "workload.h"

#define DOCUMENTS 10000
#define MIN_TEXT_BYTES (3 * KIB)
#define MAX_TEXT_BYTES (6 * KIB)

struct document {
	struct document *child[2];
	uint32_t key;
	char *text;
	char title[24];
};

static struct document *new_document(uint32_t key)
{
	struct document *document = checked(malloc(sizeof(*document)));
	size_t length = MIN_TEXT_BYTES + key % (MAX_TEXT_BYTES - MIN_TEXT_BYTES);

	*document = (struct document){ .key = key };
	document->text = memset(checked(malloc(length)), 'x', length);
	return document;
}

/* The empty link where @key belongs; @depth grows by the steps taken. */
static struct document **descend(struct document **link, uint32_t key, uint64_t *depth)
{
	for (; *link; ++*depth)
		link = &(*link)->child[key > (*link)->key];
	return link;
}

int main(int argc, char **argv)
{
	long searches = scaled(argc, argv, 3300000);
	struct document *root = NULL;
	uint64_t seed = 1, depth = 0;

	for (int i = 0; i < DOCUMENTS; i++) {
		uint32_t key = next_random(&seed);

		*descend(&root, key, &depth) = new_document(key);
	}
	while (searches--)
		descend(&root, next_random(&seed), &depth);
	return print_checksum(depth);
}
