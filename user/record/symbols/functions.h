/* SPDX-License-Identifier: GPL-2.0 */
/* Finds a module's functions by address, in its debug information. */
#ifndef RECORD_SYMBOLS_FUNCTIONS_H
#define RECORD_SYMBOLS_FUNCTIONS_H

#include <elfutils/libdwfl.h>

#include "base/table.h"

/* Damaged debug information may nest without end. */
#define MAX_SCOPE_DEPTH 200

#define for_each_child(die, parent) \
	for (int last = dwarf_child(parent, &(die)); !last; last = dwarf_siblingof(&(die), &(die)))

struct die_ranges {
	TABLE_OF(struct die_range);
	bool is_loaded;
};

/* Starts as zeroes. A unit's functions are listed when an address in it is first looked up. */
struct function_index {
	TABLE_OF(struct indexed_unit) units;
	struct die_ranges unit_ranges;
	Dwarf_Addr bias;
};

struct code_scope {
	Dwarf_Die *unit;
	Dwarf_Die *function; /* the one that is not inlined; NULL if none is described */
	Dwarf_Addr address;  /* as in the unit */
};

/* Returns whether some unit covers @address. */
bool function_index_find(struct function_index *index, Dwfl_Module *module, Dwarf_Addr address,
			 struct code_scope *scope);
void function_index_free(struct function_index *index);

#endif
