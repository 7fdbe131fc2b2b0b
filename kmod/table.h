/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A bounded, set-associative hash table that keeps its hottest rows.
 *
 * A new key in a full set replaces the coldest row and inherits its heat (the
 * Space-Saving rule), so a key with more than 1/ways of its set's hits is never
 * the one to go, however long the tail. The caller serialises all access.
 */
#ifndef MEMPERF_TABLE_H
#define MEMPERF_TABLE_H

#include <linux/compiler.h>
#include <linux/limits.h>
#include <linux/string.h>
#include <linux/types.h>

struct memperf_table_shape {
	u32 nr_rows;   /* a power of two */
	u32 ways;      /* rows in a set; a power of two */
	u32 row_size;  /* bytes; a multiple of 8 */
	u32 key_words; /* the key is this many u64 at the start of the row */
};

/* Kept apart from the rows, so that a search of eight ways reads one cache line. */
struct memperf_slot {
	u32 tag;
	u32 heat; /* 0: free */
};

struct memperf_table {
	const struct memperf_table_shape *shape;
	struct memperf_slot *slots;
	void *rows;
};

enum memperf_found {
	MEMPERF_FOUND_KEY,    /* the key's own row */
	MEMPERF_FOUND_FREE,   /* a row to claim */
	MEMPERF_FOUND_VICTIM, /* a row to claim, which still holds another key's sums */
};

size_t memperf_table_bytes(const struct memperf_table_shape *shape);
void *memperf_table_init(struct memperf_table *table, const struct memperf_table_shape *shape,
			 void *zeroed);
void *memperf_table_next(const struct memperf_table *table, u32 *index);

static inline void memperf_table_remove(struct memperf_table *table, u32 index)
{
	table->slots[index] = (struct memperf_slot){ 0 };
}

/* @index is a u32 variable, from whose value the walk starts. Rows may be removed meanwhile. */
#define for_each_row(row, table, index) \
	for (; ((row) = memperf_table_next(table, &(index))); (index)++)

static __always_inline u64 memperf_table_hash(const u64 *key, u32 words)
{
	const u64 odd = 0x9e3779b97f4a7c15ULL;
	u64 hash = 0;

	for (u32 i = 0; i < words; i++) {
		hash = (hash ^ key[i]) * odd;
		hash ^= hash >> 32;
	}
	return hash * odd;
}

static __always_inline bool memperf_table_same_key(const u64 *a, const u64 *b, u32 words)
{
	u64 difference = 0;

	for (u32 i = 0; i < words; i++)
		difference |= a[i] ^ b[i];
	return !difference;
}

/*
 * memperf_table_find() - count a hit on @key and return the row for it.
 *
 * Unless @found is MEMPERF_FOUND_KEY, the caller must memperf_table_claim() the
 * row. @shape is the table's own, passed as a constant to specialise the code.
 */
static __always_inline void *memperf_table_find(struct memperf_table *table,
						const struct memperf_table_shape *shape,
						const u64 *key, enum memperf_found *found)
{
	u64 hash = memperf_table_hash(key, shape->key_words);
	u32 home = (hash >> 40) & (shape->nr_rows - 1);
	u32 set = home & ~(shape->ways - 1);
	u32 tag = (u32)(hash >> 8) | 1;
	u32 coldest = home, least = U32_MAX;

	for (u32 i = 0; i < shape->ways; i++) {
		u32 index = set | ((home + i) & (shape->ways - 1));
		struct memperf_slot *slot = &table->slots[index];
		void *row = table->rows + (size_t)index * shape->row_size;

		if (slot->tag == tag && memperf_table_same_key(row, key, shape->key_words)) {
			slot->heat += slot->heat < U32_MAX;
			*found = MEMPERF_FOUND_KEY;
			return row;
		}
		coldest = slot->heat < least ? index : coldest;
		least = slot->heat < least ? slot->heat : least;
	}
	*found = least ? MEMPERF_FOUND_VICTIM : MEMPERF_FOUND_FREE;
	table->slots[coldest].tag = tag;
	table->slots[coldest].heat = least + (least < U32_MAX);
	return table->rows + (size_t)coldest * shape->row_size;
}

static __always_inline void memperf_table_claim(const struct memperf_table_shape *shape, void *row,
						const u64 *key)
{
	u64 *words = row;

	for (u32 i = 0; i < shape->key_words; i++)
		words[i] = key[i];
	memset(words + shape->key_words, 0, shape->row_size - shape->key_words * sizeof(u64));
}

#endif
