/* SPDX-License-Identifier: GPL-2.0 */
/* The reading side of the call log. */
#ifndef RECORD_LAYOUT_LOG_READER_H
#define RECORD_LAYOUT_LOG_READER_H

#include "memperf/segment.h"
#include "record/layout/placement.h"

/* Starts as zeros. */
struct log_reader {
	uint16_t nr_read[NR_LOG_CHUNKS]; /* entries */
	uint32_t nr_gaps;
};

/* Applies what has been logged since the last call. Returns the number of entries. */
size_t log_read(struct log_reader *reader, struct segment *segment, struct placement *placement);

#endif
