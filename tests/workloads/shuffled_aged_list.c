// SPDX-License-Identifier: GPL-2.0
/*
 * Walks a list whose nodes were allocated in an aged heap and linked in random order.
 *
 * The allocator is innocent: it may scatter the nodes as in aged_list, but the walk
 * would miss just as often had it laid them side by side.
 */
#include "nodes.h"

static void *nodes[NODES];

int main(int argc, char **argv)
{
	long walks = scaled(argc, argv, 35);
	void **survivors = age_heap(NODES, sizeof(struct node));

	allocate_nodes(nodes);
	shuffle(nodes, NODES, 2);
	publish(survivors);
	return print_checksum(walk_list(link_nodes(nodes), walks));
}
