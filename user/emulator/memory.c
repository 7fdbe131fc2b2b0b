// SPDX-License-Identifier: GPL-2.0
/*
 * Each mapping makes Unicorn rebuild its tables, so it is given large regions
 * that stay from trace to trace, and their pages are filled just before use.
 */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/sizes.h"
#include "emulator/memory.h"
#include "memperf/address_trace.h"
#include "memperf/object_map.h"

#define REGION_BYTES (16 * MIB)
#define REGION_PAGES (REGION_BYTES / PAGE_BYTES)
#define MAX_REGIONS 256
/* These bound the emulator's memory: copies are dropped between traces once there are as many. */
#define MAX_TRACE_PAGES 4096
#define MAX_KEPT_PAGES 4096
/* Linux maps nothing lower, so a trace that goes there has followed a stale pointer. */
#define LOWEST_ADDRESS (64 * KIB)
#define PAGE_PRESENT (1ULL << 63) /* in a pagemap entry */

struct region {
	uint64_t start;
	uint8_t *bytes;
	uint32_t copied_in[REGION_PAGES]; /* the number of a trace; 0: the page takes no memory */
};

static struct region regions[MAX_REGIONS];
static size_t nr_regions, nr_trace_pages, nr_kept_pages, nr_dropped_pages;
static uint32_t trace_number;

void memory_forget(void)
{
	trace_number++;
	nr_trace_pages = 0;
	if (nr_kept_pages < MAX_KEPT_PAGES)
		return;
	for (size_t i = 0; i < nr_regions; i++) {
		madvise(regions[i].bytes, REGION_BYTES, MADV_DONTNEED);
		memset(regions[i].copied_in, 0, sizeof(regions[i].copied_in));
	}
	nr_dropped_pages += nr_kept_pages;
	nr_kept_pages = 0;
}

/* Not executable, so that the engine asks before it translates any code. */
static struct region *add_region(uc_engine *engine, uint64_t start)
{
	struct region *region = &regions[nr_regions];

	if (nr_regions == MAX_REGIONS)
		return NULL;
	region->start = start;
	region->bytes = mmap(NULL, REGION_BYTES, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (region->bytes == MAP_FAILED)
		return NULL;
	if (uc_mem_map_ptr(engine, start, REGION_BYTES, UC_PROT_READ | UC_PROT_WRITE,
			   region->bytes)) {
		munmap(region->bytes, REGION_BYTES);
		return NULL;
	}
	nr_regions++;
	return region;
}

static bool is_present(uint64_t address)
{
	uint64_t entry = 0;

	return pread(EMULATOR_PAGEMAP, &entry, sizeof(entry),
		     (off_t)(address / PAGE_BYTES * sizeof(entry))) > 0 &&
	       entry & PAGE_PRESENT;
}

/* An address with nothing at it or known near it comes from a stale pointer. */
static struct region *region_of(uc_engine *engine, uint64_t address)
{
	uint64_t start = address & -REGION_BYTES;

	for (size_t i = 0; i < nr_regions; i++)
		if (regions[i].start == start)
			return &regions[i];
	return start - FRESH_START < FRESH_RESERVED_BYTES || is_present(address) ?
		       add_region(engine, start) :
		       NULL;
}

/*
 * Reading a page that is not present would change the process: it could fault the page in, wake
 * a userfaultfd handler, or reach a device's registers. Most such pages are new, and hold zeros.
 */
static void copy_page(uint8_t *copy, uint64_t address)
{
	if (!is_present(address) ||
	    pread(EMULATOR_MEMORY, copy, PAGE_BYTES, (off_t)address) != PAGE_BYTES)
		memset(copy, 0, PAGE_BYTES);
}

uint8_t *memory_at(uc_engine *engine, uint64_t address)
{
	size_t offset = address % REGION_BYTES;
	struct region *region;
	uint32_t *copied_in;

	if (address < LOWEST_ADDRESS || address >> MEMPERF_ADDRESS_BITS)
		return NULL;
	region = region_of(engine, address);
	if (!region)
		return NULL;
	copied_in = &region->copied_in[offset / PAGE_BYTES];
	if (*copied_in != trace_number) {
		if (nr_trace_pages == MAX_TRACE_PAGES)
			return NULL;
		nr_trace_pages++;
		nr_kept_pages += !*copied_in;
		*copied_in = trace_number;
		copy_page(region->bytes + (offset & -PAGE_BYTES), address & -PAGE_BYTES);
	}
	return region->bytes + offset;
}

/* Copies to @out and from @in, either of which may be NULL. */
static bool transfer(uc_engine *engine, uint64_t address, size_t size, uint8_t *out,
		     const uint8_t *in)
{
	for (size_t done = 0, piece; done < size; done += piece) {
		uint8_t *copy = memory_at(engine, address + done);

		if (!copy)
			return false;
		piece = MIN(size - done, PAGE_BYTES - (address + done) % PAGE_BYTES);
		if (out)
			memcpy(out + done, copy, piece);
		if (in)
			memcpy(copy, in + done, piece);
	}
	return true;
}

bool memory_load(uc_engine *engine, uint64_t address, size_t size)
{
	return transfer(engine, address, size, NULL, NULL);
}

bool memory_read(uc_engine *engine, void *to, uint64_t from, size_t size)
{
	return transfer(engine, from, size, to, NULL);
}

bool memory_write(uc_engine *engine, uint64_t to, const void *from, size_t size)
{
	return transfer(engine, to, size, NULL, from);
}

bool memory_is_spent(void)
{
	return nr_regions == MAX_REGIONS;
}

size_t memory_nr_dropped(void)
{
	return nr_dropped_pages;
}
