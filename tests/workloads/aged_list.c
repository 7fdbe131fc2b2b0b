// SPDX-License-Identifier: GPL-2.0
/*
 * Builds a list in an aged heap, and walks it in the order of allocation.
 *
 * To blame: cache_locality, of the objects from allocate_nodes(). A free list hands
 * the holes back in the order they were freed; jemalloc goes by address.
 */
#include "nodes.h"

static void *nodes[NODES];

int main(int argc, char **argv)
{
	long walks = scaled(argc, argv, 135);
	void **survivors = age_heap(NODES, sizeof(struct node));

	allocate_nodes(nodes);
	publish(survivors);
	return print_checksum(walk_list(link_nodes(nodes), walks));
}
