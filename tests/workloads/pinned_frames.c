// SPDX-License-Identifier: GPL-2.0
/*
 * Decodes frames that each are a little longer than the last, one at a time, and
 * keeps an index entry for each.
 *
 * To blame: faults in decode(). glibc puts the entry behind the frame, so the
 * frame's hole never fits the next one, and the heap grows by a frame each time.
 */
#include "workload.h"

#define FIRST_FRAME_BYTES (64 * KIB)
#define MAX_GROWTH_BYTES (56 * KIB)
#define FRAME_ALIGNMENT 64
#define STEPS_PER_FRAME 40000

struct entry {
	struct entry *previous;
	uint64_t checksum;
};

static uint8_t *decode(size_t bytes, uint64_t seed)
{
	uint8_t *frame = checked(aligned_alloc(FRAME_ALIGNMENT, bytes));

	return memset(frame, (int)seed, bytes);
}

int main(int argc, char **argv)
{
	long frames = scaled(argc, argv, 4000);
	struct entry *index = NULL;
	uint64_t sum = 1;

	for (long i = 0; i < frames; i++) {
		size_t growth = MAX_GROWTH_BYTES * (size_t)i / (size_t)frames;
		size_t bytes = FIRST_FRAME_BYTES + growth / FRAME_ALIGNMENT * FRAME_ALIGNMENT;
		uint8_t *frame = decode(bytes, sum);

		for (size_t extra = 0; extra <= 2 * FRAME_ALIGNMENT;
		     extra += sizeof(struct entry)) {
			struct entry *entry = checked(malloc(sizeof(*entry) + extra));

			*entry = (struct entry){ index, sum };
			index = entry;
		}
		sum = digest(sum + frame[bytes - 1], STEPS_PER_FRAME);
		free(frame);
	}
	publish(index);
	return print_checksum(sum);
}
