// SPDX-License-Identifier: GPL-2.0
/*
 * A proxy that keeps a window of packets of 1 to 8 KiB and reads only their headers.
 *
 * To blame: slow_calls in receive_packet(). These sizes bypass glibc's thread
 * cache, so every call searches, splits or merges chunks in the sorted bins.
 */
#include "workload.h"

#define WINDOW 128
#define MIN_PACKET_BYTES 1100
#define MAX_PACKET_BYTES 8192
#define STEPS_PER_PACKET 50

static uint64_t *receive_packet(uint64_t *seed)
{
	size_t size = MIN_PACKET_BYTES + next_random(seed) % (MAX_PACKET_BYTES - MIN_PACKET_BYTES);
	uint64_t *packet = checked(malloc(size));

	*packet = size;
	return packet;
}

int main(int argc, char **argv)
{
	long packets = scaled(argc, argv, 4000000);
	uint64_t seed = 1, sum = 1;
	uint64_t *window[WINDOW];

	for (int i = 0; i < WINDOW; i++)
		window[i] = receive_packet(&seed);
	while (packets--) {
		uint32_t acked = next_random(&seed) % WINDOW;

		sum = digest(sum + *window[acked], STEPS_PER_PACKET);
		free(window[acked]);
		window[acked] = receive_packet(&seed);
	}
	for (int i = 0; i < WINDOW; i++)
		free(window[i]);
	return print_checksum(sum);
}
