// SPDX-License-Identifier: GPL-2.0
#include "attribution.h"

/* 8 MiB: small enough for a thousand small processes, large enough for a heap of 64 GiB. */
#define REGION_SHIFT 23
#define REGION_PAGES (1U << (REGION_SHIFT - MEMPERF_PAGE_SHIFT))

/* The pages of one region that have faulted, or those that have had a hardware sample. */
struct region {
	const struct memperf_image_info *image; /* key */
	u64 number_faults; /* key: the region's number << 1 | whether this is about faults */
	u64 seen[REGION_PAGES / 64];
};

#define SHAPE(type, first_value, rows, nr_ways)                                 \
	{                                                                       \
		.nr_rows = (rows), .ways = (nr_ways), .row_size = sizeof(type), \
		.key_words = offsetof(type, first_value) / sizeof(u64)          \
	}

/*
 * Objects, pages and lines have a long tail, so misses are common and must be
 * quick: eight ways. The totals should never evict, and with many ways they
 * hardly do until half full. Sets cannot: all the keys would fit in one.
 */
static const struct memperf_table_shape shapes[MEMPERF_NR_TABLES] = {
	[MEMPERF_TABLE_IMAGES] = SHAPE(struct memperf_image_row, cookie, 8192, 64),
	[MEMPERF_TABLE_SITES] = SHAPE(struct memperf_site_row, caller, 16384, 64),
	[MEMPERF_TABLE_OBJECTS] = SHAPE(struct memperf_object_row, sums, 8192, 8),
	[MEMPERF_TABLE_PAGES] = SHAPE(struct memperf_page_row, context, 16384, 8),
	[MEMPERF_TABLE_LINES] = SHAPE(struct memperf_line_row, read_bytes, 8192, 8),
	[MEMPERF_TABLE_SETS] = SHAPE(struct memperf_set_row, sums, 1024, MEMPERF_NR_SETS),
};

static const struct memperf_table_shape history_shape = SHAPE(struct region, seen, 16384, 64);

#define SUMS_WORDS (sizeof(struct memperf_sums) / sizeof(u64))

/* No count exceeds the samples, which stop short of overflow: pairs of them add as one word. */
union sums {
	struct memperf_sums fields;
	u64 words[SUMS_WORDS];
};

size_t memperf_attribution_bytes(void)
{
	size_t bytes = memperf_table_bytes(&history_shape);

	for (int id = 0; id < MEMPERF_NR_TABLES; id++)
		bytes += memperf_table_bytes(&shapes[id]);
	return bytes;
}

/* @zeroed has memperf_attribution_bytes(), and stays the caller's to free. */
void memperf_attribution_init(struct memperf_attribution *attribution, void *zeroed)
{
	memset(attribution, 0, sizeof(*attribution));
	for (int id = 0; id < MEMPERF_NR_TABLES; id++)
		zeroed = memperf_table_init(&attribution->tables[id], &shapes[id], zeroed);
	memperf_table_init(&attribution->history, &history_shape, zeroed);
}

/* Remember the sample's page, and return the classes that follow from its past. */
static u32 note_page(struct memperf_attribution *attribution, const struct memperf_sample *sample)
{
	bool fault = sample->classes & MEMPERF_IS(FAULT);
	u64 key[] = { (unsigned long)sample->image,
		      (sample->address >> REGION_SHIFT) << 1 | fault };
	u32 page = (sample->address >> MEMPERF_PAGE_SHIFT) % REGION_PAGES;
	u64 bit = 1ULL << page % 64;
	enum memperf_found found;
	struct region *region;

	region = memperf_table_find(&attribution->history, &history_shape, key, &found);
	if (found != MEMPERF_FOUND_KEY) {
		attribution->losses.forgotten_regions += found == MEMPERF_FOUND_VICTIM;
		memperf_table_claim(&history_shape, region, key);
	}
	if (region->seen[page / 64] & bit)
		return sample->classes & MEMPERF_SAMPLE_UNMAPPED ? MEMPERF_IS(REFAULT) : 0;
	region->seen[page / 64] |= bit;
	return fault ? MEMPERF_IS(FIRST_FAULT) : MEMPERF_IS(FIRST_SAMPLE);
}

/* Add @one to the sums of @key, which end every row, and return the row. */
static __always_inline void *add_to_row(struct memperf_attribution *attribution,
					enum memperf_table_id id, const u64 *key,
					const union sums *one)
{
	const struct memperf_table_shape *shape = &shapes[id];
	struct memperf_evicted *evicted = &attribution->losses.evicted[id];
	enum memperf_found found;
	void *row = memperf_table_find(&attribution->tables[id], shape, key, &found);
	union sums *sums = row + shape->row_size - sizeof(*sums);

	/* Only a client that has stopped draining lets a row fill up. */
	if (found == MEMPERF_FOUND_KEY && unlikely(sums->fields.samples == U32_MAX))
		found = MEMPERF_FOUND_VICTIM;
	if (found == MEMPERF_FOUND_VICTIM) {
		evicted->rows++;
		evicted->samples += sums->fields.samples;
	}
	if (found != MEMPERF_FOUND_KEY)
		memperf_table_claim(shape, row, key);
	for (u32 i = 0; i < SUMS_WORDS; i++)
		sums->words[i] += one->words[i];
	return row;
}

static u64 image_word(const struct memperf_sample *sample)
{
	return (u64)sample->image->id.pid << 32 | sample->image->id.image;
}

static u16 context_of(const struct memperf_sample *sample)
{
	return sample->size_context & 0xffff;
}

static void add_to_image(struct memperf_attribution *attribution,
			 const struct memperf_sample *sample, const union sums *one)
{
	u64 key[] = { image_word(sample) };
	struct memperf_image_row *row = add_to_row(attribution, MEMPERF_TABLE_IMAGES, key, one);

	row->cookie = READ_ONCE(sample->image->cookie);
}

static void add_to_object(struct memperf_attribution *attribution,
			  const struct memperf_sample *sample, const union sums *one)
{
	u64 site_key[] = { image_word(sample), context_of(sample) };
	u64 key[] = { image_word(sample), sample->object, sample->size_context >> 16,
		      context_of(sample) };
	struct memperf_site_row *site = add_to_row(attribution, MEMPERF_TABLE_SITES, site_key, one);

	if (sample->caller)
		site->caller = sample->caller;
	add_to_row(attribution, MEMPERF_TABLE_OBJECTS, key, one);
}

static void add_to_page(struct memperf_attribution *attribution,
			const struct memperf_sample *sample, const union sums *one)
{
	u64 key[] = { image_word(sample),
		      sample->address >> MEMPERF_PAGE_SHIFT << MEMPERF_PAGE_SHIFT };
	struct memperf_page_row *row = add_to_row(attribution, MEMPERF_TABLE_PAGES, key, one);

	if (sample->object)
		row->context = context_of(sample);
}

static void add_to_line(struct memperf_attribution *attribution,
			const struct memperf_sample *sample, const union sums *one)
{
	u64 line = sample->address >> MEMPERF_LINE_SHIFT;
	u64 byte = 1ULL << (sample->address - (line << MEMPERF_LINE_SHIFT));
	u64 set_key[] = { line % MEMPERF_NR_SETS };
	u64 key[] = { image_word(sample), line << MEMPERF_LINE_SHIFT, sample->object,
		      (u64)sample->tid << 32 | context_of(sample) };
	struct memperf_line_row *row = add_to_row(attribution, MEMPERF_TABLE_LINES, key, one);

	if (sample->classes & MEMPERF_SAMPLE_WRITES)
		row->written_bytes |= byte;
	else
		row->read_bytes |= byte;
	for (int i = 0; i < MEMPERF_LINE_IPS; i++) {
		if (!row->ips[i] || row->ips[i] == sample->ip) {
			row->ips[i] = sample->ip;
			break;
		}
	}
	add_to_row(attribution, MEMPERF_TABLE_SETS, set_key, one);
}

void memperf_attribution_add(struct memperf_attribution *attribution,
			     const struct memperf_sample *sample)
{
	u32 classes = sample->classes | note_page(attribution, sample);
	u32 counted = classes << 1 | 1; /* a bit for each u32 of the sums, samples first */
	union sums one;

	for (u32 i = 0; i < SUMS_WORDS - 1; i++, counted >>= 2)
		one.words[i] = (counted & 1) | (u64)(counted & 2) << 31;
	one.fields.latency = sample->latency;

	add_to_image(attribution, sample, &one);
	add_to_page(attribution, sample, &one);
	if (sample->object)
		add_to_object(attribution, sample, &one);
	if (!(classes & MEMPERF_IS(FAULT)))
		add_to_line(attribution, sample, &one);
}

/*
 * memperf_attribution_drain() - move up to @max_rows rows of a table to @rows.
 * @cursor: 0 at first; the next call carries on from it
 *
 * Return: how many; fewer than @max_rows only at the table's end.
 */
u32 memperf_attribution_drain(struct memperf_attribution *attribution, enum memperf_table_id id,
			      u32 *cursor, void *rows, u32 max_rows)
{
	struct memperf_table *table = &attribution->tables[id];
	size_t size = table->shape->row_size;
	u32 nr_rows = 0;
	void *row;

	for_each_row(row, table, *cursor) {
		if (nr_rows == max_rows)
			break;
		memcpy(rows + size * nr_rows++, row, size);
		memperf_table_remove(table, *cursor);
	}
	return nr_rows;
}

/* Drop the page history of dead images. Their sums stay until they are drained. */
void memperf_attribution_forget(struct memperf_attribution *attribution)
{
	struct region *region;
	u32 index = 0;

	for_each_row(region, &attribution->history, index)
		if (region->image->dead)
			memperf_table_remove(&attribution->history, index);
}
