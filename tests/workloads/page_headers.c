// SPDX-License-Identifier: GPL-2.0
/*
 * Polls the headers of two dozen buffers of 4 KiB.
 *
 * To blame: cache_conflict, of the objects from main(). Size classes start every
 * buffer at a page, so all headers fall in one L1 set; glibc's chunk headers stagger them.
 */
#include "channels.h"

int main(int argc, char **argv)
{
	struct channel *channels[CHANNELS];

	for (int i = 0; i < CHANNELS; i++)
		channels[i] = checked(malloc(sizeof(*channels[i])));
	return print_checksum(poll_channels(channels, scaled(argc, argv, 220000000)));
}
