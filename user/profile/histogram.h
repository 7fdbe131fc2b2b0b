/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A histogram of lengths that are compared with a block's size: the gap after it, or by how
 * much a neighbour's size differs. Short ones go by their bytes, and the rest by their share
 * of the block. The recorder fills the bins; where to draw a line is the model's choice.
 */
#ifndef PROFILE_HISTOGRAM_H
#define PROFILE_HISTOGRAM_H

#include <stdint.h>

/* Each holds the lengths up to its name that no earlier bin holds. */
enum bin {
	BIN_8_BYTES,
	BIN_16_BYTES,
	BIN_24_BYTES,
	BIN_32_BYTES,
	BIN_EIGHTH,
	BIN_QUARTER,
	BIN_HALF,
	BIN_WHOLE,
	BIN_MORE,
	NR_BINS
};

static inline enum bin bin_of(uint64_t bytes, uint64_t block_bytes)
{
	enum bin bin = BIN_EIGHTH;

	if (bytes <= 32)
		return bytes ? (bytes - 1) / 8 : BIN_8_BYTES;
	while (bin < BIN_MORE && bytes > block_bytes >> (BIN_WHOLE - bin))
		bin++;
	return bin;
}

#endif
