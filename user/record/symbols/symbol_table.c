// SPDX-License-Identifier: GPL-2.0
/* A file's symbols in order. dwfl_module_addrinfo() reads all of them for each address. */
#include "record/symbols/symbol_table.h"

static int by_address_and_rank(const void *a, const void *b)
{
	const struct symbol_range *first = a, *second = b;

	return (first->start > second->start) - (first->start < second->start) ?:
		       first->rank - second->rank;
}

static void load(struct symbol_table *table, Dwfl_Module *module)
{
	for (int index = dwfl_module_getsymtab(module) - 1; index > 0; index--) {
		GElf_Addr address;
		GElf_Word section;
		GElf_Sym symbol;
		const char *name = dwfl_module_getsym_info(module, index, &symbol, &address,
							   &section, NULL, NULL);

		if (name && *name && symbol.st_size && section != SHN_UNDEF &&
		    GELF_ST_TYPE(symbol.st_info) != STT_TLS)
			push_row(table, address, symbol.st_size, name,
				 2 * (GELF_ST_BIND(symbol.st_info) != STB_LOCAL) + (*name != '_'));
	}
	sort_rows(table, by_address_and_rank);
	table->is_loaded = true;
}

const char *symbol_at(struct symbol_table *table, Dwfl_Module *module, uint64_t address)
{
	size_t low = 0, high;

	if (!table->is_loaded)
		load(table, module);
	for (high = table->nr; low < high;) {
		size_t middle = (low + high) / 2;

		if (table->rows[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && address - table->rows[low - 1].start < table->rows[low - 1].size ?
		       table->rows[low - 1].name :
		       NULL;
}
