// SPDX-License-Identifier: GPL-2.0
/*
 * Decodes video frames, each into a new 36 MiB buffer.
 *
 * To blame: refaults in decode_frame(). glibc maps every block over 32 MiB on
 * its own and unmaps it when it is freed, so each frame faults in afresh.
 */
#include "workload.h"

#define FRAME_PIXELS (36 * MIB / sizeof(uint32_t))

static uint32_t *decode_frame(uint32_t seed)
{
	uint32_t *frame = checked(malloc(FRAME_PIXELS * sizeof(*frame)));

	for (size_t i = 0; i < FRAME_PIXELS; i++)
		frame[i] = seed ^ (uint32_t)i;
	publish(frame);
	return frame;
}

static uint64_t brightness(const uint32_t *frame)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < FRAME_PIXELS; i++)
		sum += frame[i];
	return sum;
}

int main(int argc, char **argv)
{
	long frames = scaled(argc, argv, 22);
	uint64_t sum = 1;

	while (frames--) {
		uint32_t *frame = decode_frame((uint32_t)sum);

		sum = digest(sum + brightness(frame), 1);
		free(frame);
	}
	return print_checksum(sum);
}
