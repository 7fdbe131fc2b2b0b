/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RECORD_SYMBOLS_SYMBOL_TABLE_H
#define RECORD_SYMBOLS_SYMBOL_TABLE_H

#include <elfutils/libdwfl.h>

#include "profile/profile.h"

struct symbol_range {
	uint64_t start, size;
	const char *name;
	int rank; /* among its aliases: the higher, the better a name */
};

/* Starts as zeroes. Its names live as long as the module. */
struct symbol_table {
	TABLE_OF(struct symbol_range);
	bool is_loaded;
};

/* NULL if no symbol covers @address: in a stripped file, the nearest is often another's. */
const char *symbol_at(struct symbol_table *table, Dwfl_Module *module, uint64_t address);

#endif
