// SPDX-License-Identifier: GPL-2.0
/*
 * As page_headers, but the program asks for each buffer to start at a page.
 *
 * The allocator is innocent: the headers fall in one L1 set by request.
 */
#include "channels.h"

int main(int argc, char **argv)
{
	struct channel *channels[CHANNELS];

	for (int i = 0; i < CHANNELS; i++)
		channels[i] = checked(aligned_alloc(CHANNEL_BYTES, sizeof(*channels[i])));
	return print_checksum(poll_channels(channels, scaled(argc, argv, 100000000)));
}
