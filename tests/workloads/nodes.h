/* SPDX-License-Identifier: GPL-2.0 */
/* A long list, for the workloads that differ in the heap under it and the order of its links. */
#ifndef NODES_H
#define NODES_H

#include "aging.h"

/* Several times an L2 cache. */
#ifndef NODES
#define NODES 100000
#endif
#define STEPS_PER_NODE 12

/* 56 bytes take 64 under every allocator. */
struct node {
	struct node *next;
	uint64_t key;
	char value[40];
};

static inline void allocate_nodes(void *nodes[NODES])
{
	for (int i = 0; i < NODES; i++) {
		struct node *node = checked(malloc(sizeof(*node)));

		node->key = i;
		nodes[i] = node;
	}
}

static inline struct node *link_nodes(void *nodes[NODES])
{
	for (int i = 0; i < NODES; i++)
		((struct node *)nodes[i])->next = i + 1 < NODES ? nodes[i + 1] : NULL;
	return nodes[0];
}

static inline uint64_t walk_list(const struct node *head, long walks)
{
	uint64_t sum = 1;

	while (walks--)
		for (const struct node *node = head; node; node = node->next)
			sum = digest(sum + node->key, STEPS_PER_NODE);
	return sum;
}

#endif
