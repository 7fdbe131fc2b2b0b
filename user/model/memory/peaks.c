// SPDX-License-Identifier: GPL-2.0
/* The most memory that the run asked for, and the most that it held. */
#include "model/memory/peaks.h"

#define NEAR_PEAK 0.8
/* A header, and rounding up to size classes that are a quarter apart, explain such a gap. */
#define LARGEST_PADDING BIN_QUARTER

static enum memory_use use_of(enum census_part part)
{
	switch (part) {
	case CENSUS_REQUESTED:
		return MEMORY_REQUESTED;
	case CENSUS_EMPTY_PAGES:
		return MEMORY_BLOWUP;
	case CENSUS_NOT_HEAP:
		return MEMORY_NOT_HEAP;
	default:
		return part <= CENSUS_GAPS + LARGEST_PADDING ? MEMORY_INTERNAL : MEMORY_EXTERNAL;
	}
}

static struct memory_finding read_census(const struct process_row *process)
{
	struct memory_finding memory = { .process = process };

	for (int part = 0; part < CENSUS_AGENT; part++) {
		int64_t bytes = process->census[part] == NONE ? 0 : process->census[part];

		memory.bytes[use_of(part)] = saturating_add(memory.bytes[use_of(part)], bytes);
		memory.resident_bytes = saturating_add(memory.resident_bytes, bytes);
	}
	memory.is_near_peak =
		(double)memory.resident_bytes + (double)process->census[CENSUS_AGENT] >=
		NEAR_PEAK * (double)process->peak_resident_bytes;
	return memory;
}

static void raise_to(int64_t *peak, int64_t value)
{
	if (value > *peak)
		*peak = value;
}

/* Of the whole tree at once, or of one process if its own peak fell between two looks. */
void find_peaks(const struct profile *profile, struct findings *findings)
{
	int64_t agent_bytes = 0;

	findings->peak_requested_bytes = findings->peak_resident_bytes = NONE;
	for_each_row(process, &profile->processes)
		raise_to(&agent_bytes, process->census[CENSUS_AGENT]);
	for_each_row(interval, &profile->intervals) {
		raise_to(&findings->peak_resident_bytes, interval->resident_bytes - agent_bytes);
		raise_to(&findings->peak_requested_bytes, interval->live_bytes);
	}
	for_each_row(process, &profile->processes) {
		if (process->pid == NONE)
			continue;
		if (process->nr_censuses &&
		    (!findings->memory.process ||
		     process->peak_resident_bytes > findings->memory.process->peak_resident_bytes))
			findings->memory = read_census(process);
		raise_to(&findings->peak_resident_bytes,
			 process->peak_resident_bytes - process->census[CENSUS_AGENT]);
		raise_to(&findings->peak_requested_bytes, process->peak_live_bytes);
	}
	if (!findings->has_calls)
		findings->peak_requested_bytes = NONE;
}
