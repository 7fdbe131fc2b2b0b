// SPDX-License-Identifier: GPL-2.0
/* dwfl_module_addrdie() needs an index that clang does not write, and a search without one is slow.
 */
#include <dwarf.h>

#include "record/symbols/functions.h"

struct die_range {
	Dwarf_Addr start, end;
	Dwarf_Addr reach; /* the highest end so far: ranges may overlap */
	Dwarf_Die die;
	size_t unit;
};

struct indexed_unit {
	struct die_ranges functions;
};

static void add_ranges(struct die_ranges *ranges, Dwarf_Die *die, size_t unit)
{
	Dwarf_Addr base, start, end;
	ptrdiff_t offset = 0;

	/* Code that the linker has discarded is at 0. */
	while ((offset = dwarf_ranges(die, offset, &base, &start, &end)) > 0)
		if (start && start < end)
			push_row(ranges, start, end, 0, *die, unit);
}

/* Of two at one address, the search meets the earlier unit's first, whose copy the linker kept. */
static int by_start(const void *a, const void *b)
{
	const struct die_range *first = a, *second = b;

	return (first->start > second->start) - (first->start < second->start) ?:
		       (first->unit < second->unit) - (first->unit > second->unit);
}

static void sort_ranges(struct die_ranges *ranges)
{
	Dwarf_Addr reach = 0;

	sort_rows(ranges, by_start);
	for_each_row(range, ranges)
		range->reach = reach = range->end > reach ? range->end : reach;
	ranges->is_loaded = true;
}

static struct die_range *find_range(struct die_ranges *ranges, Dwarf_Addr address)
{
	size_t low = 0, high = ranges->nr;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (ranges->rows[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	while (low-- && ranges->rows[low].reach > address)
		if (ranges->rows[low].end > address)
			return &ranges->rows[low];
	return NULL;
}

static bool may_define_functions(int tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_class_type ||
	       tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
	       tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block;
}

static void add_functions(struct die_ranges *functions, Dwarf_Die *parent, int depth)
{
	Dwarf_Die die;

	if (depth == MAX_SCOPE_DEPTH)
		return;
	for_each_child(die, parent) {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_subprogram)
			add_ranges(functions, &die, 0);
		if (may_define_functions(tag))
			add_functions(functions, &die, depth + 1);
	}
}

static void load_units(struct function_index *index, Dwfl_Module *module)
{
	Dwarf_Die *unit = NULL;

	while ((unit = dwfl_module_nextcu(module, unit, &index->bias))) {
		add_ranges(&index->unit_ranges, unit, index->units.nr);
		add_row(&index->units);
	}
	sort_ranges(&index->unit_ranges);
}

bool function_index_find(struct function_index *index, Dwfl_Module *module, Dwarf_Addr address,
			 struct code_scope *scope)
{
	struct die_range *unit, *function;
	struct die_ranges *functions;

	if (!index->unit_ranges.is_loaded)
		load_units(index, module);
	address -= index->bias;
	unit = find_range(&index->unit_ranges, address);
	if (!unit)
		return false;
	functions = &index->units.rows[unit->unit].functions;
	if (!functions->is_loaded) {
		add_functions(functions, &unit->die, 0);
		sort_ranges(functions);
	}
	function = find_range(functions, address);
	*scope = (struct code_scope){ &unit->die, function ? &function->die : NULL, address };
	return true;
}

void function_index_free(struct function_index *index)
{
	for_each_row(unit, &index->units)
		free(unit->functions.rows);
	free(index->units.rows);
	free(index->unit_ranges.rows);
}
