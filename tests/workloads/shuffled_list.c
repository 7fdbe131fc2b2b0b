// SPDX-License-Identifier: GPL-2.0
/*
 * Walks a list whose nodes were allocated in a fresh heap and linked in random order.
 *
 * The allocator is innocent: it laid the nodes side by side, and the program jumps about.
 */
#include "nodes.h"

static void *nodes[NODES];

int main(int argc, char **argv)
{
	long walks = scaled(argc, argv, 35);

	allocate_nodes(nodes);
	shuffle(nodes, NODES, 2);
	return print_checksum(walk_list(link_nodes(nodes), walks));
}
