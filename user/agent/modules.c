// SPDX-License-Identifier: GPL-2.0
/* Calls none of libc's string functions: a sanitizer would start up in them, too early. */
#include <stddef.h>

#include "agent/modules.h"

#define VERSION_HIDDEN 0x8000

struct walk {
	bool (*visit)(const struct module *module, void *data);
	void *data;
};

struct gnu_hash {
	uint32_t nr_buckets, first_symbol, nr_filter_words, filter_shift;
	uint64_t filter[]; /* then the buckets, then each symbol's hash */
};

const Elf64_Phdr *find_header(const struct dl_phdr_info *info, Elf64_Word type)
{
	for (int i = 0; i < info->dlpi_phnum; i++)
		if (info->dlpi_phdr[i].p_type == type)
			return &info->dlpi_phdr[i];
	return NULL;
}

const Elf64_Phdr *header_holding(const struct dl_phdr_info *info, const void *address)
{
	for (const Elf64_Phdr *header = info->dlpi_phdr;
	     header < info->dlpi_phdr + info->dlpi_phnum; header++)
		if (header->p_type == PT_LOAD &&
		    (uintptr_t)address - info->dlpi_addr - header->p_vaddr < header->p_memsz)
			return header;
	return NULL;
}

uintptr_t dynamic_value(const struct module *module, Elf64_Sxword tag)
{
	for (const Elf64_Dyn *entry = module->dynamic; entry && entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == tag)
			return entry->d_un.d_val;
	return 0;
}

/* glibc's loader adds the load address to these, where it can write to them; musl's never does. */
void *dynamic_pointer(const struct module *module, Elf64_Sxword tag)
{
	uintptr_t value = dynamic_value(module, tag);

	if (!value || header_holding(module->info, (void *)value))
		return (void *)value;
	return (void *)(module->info->dlpi_addr + value);
}

static int visit_module(struct dl_phdr_info *info, size_t size, void *data)
{
	const Elf64_Phdr *header = find_header(info, PT_DYNAMIC);
	const struct walk *walk = data;
	struct module module;

	(void)size;
	module.info = info;
	module.dynamic = header ? (void *)(info->dlpi_addr + header->p_vaddr) : NULL;
	module.symbols = dynamic_pointer(&module, DT_SYMTAB);
	module.strings = dynamic_pointer(&module, DT_STRTAB);
	module.gnu_hash = dynamic_pointer(&module, DT_GNU_HASH);
	module.hash = dynamic_pointer(&module, DT_HASH);
	module.versions = dynamic_pointer(&module, DT_VERSYM);
	return walk->visit(&module, walk->data);
}

bool for_each_module(bool (*visit)(const struct module *module, void *data), void *data)
{
	return dl_iterate_phdr(visit_module, &(struct walk){ visit, data });
}

static bool defines(const struct module *module, uint32_t index, const char *name, bool any_version)
{
	const Elf64_Sym *symbol = &module->symbols[index];
	const char *other = module->strings + symbol->st_name;

	/* An executable that only takes a function's address has it undefined, with a value. */
	if (symbol->st_shndx == SHN_UNDEF || !symbol->st_value ||
	    ELF64_ST_BIND(symbol->st_info) == STB_LOCAL)
		return false;
	if (!any_version && module->versions && module->versions[index] & VERSION_HIDDEN)
		return false;
	for (; *name && *name == *other; name++)
		other++;
	return *name == *other;
}

static uint32_t search_gnu_table(const struct module *module, const char *name, bool any_version)
{
	const struct gnu_hash *table = (const struct gnu_hash *)module->gnu_hash;
	const uint32_t *buckets = (const uint32_t *)&table->filter[table->nr_filter_words];
	const uint32_t *hashes = &buckets[table->nr_buckets];
	uint32_t hash = 5381;

	for (const char *letter = name; *letter; letter++)
		hash = hash * 33 + (unsigned char)*letter;
	if (!table->nr_buckets ||
	    !(table->filter[hash / 64 & (table->nr_filter_words - 1)] >> hash % 64 & 1))
		return 0;
	for (uint32_t index = buckets[hash % table->nr_buckets]; index; index++) {
		uint32_t other = hashes[index - table->first_symbol];

		if ((other | 1) == (hash | 1) && defines(module, index, name, any_version))
			return index;
		if (other & 1) /* the last of its bucket */
			break;
	}
	return 0;
}

static uint32_t search_sysv_table(const struct module *module, const char *name, bool any_version)
{
	uint32_t nr_buckets = module->hash[0], hash = 0;
	const uint32_t *buckets = &module->hash[2], *chain = &buckets[nr_buckets];
	uint32_t index;

	for (const char *letter = name; *letter; letter++) {
		hash = (hash << 4) + (unsigned char)*letter;
		hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
	}
	index = nr_buckets ? buckets[hash % nr_buckets] : 0;
	while (index && !defines(module, index, name, any_version))
		index = chain[index];
	return index;
}

Elf64_Sym *module_symbol(const struct module *module, const char *name, bool any_version)
{
	uint32_t index = 0;

	if (module->gnu_hash)
		index = search_gnu_table(module, name, any_version);
	else if (module->hash)
		index = search_sysv_table(module, name, any_version);
	return index ? &module->symbols[index] : NULL;
}

void *symbol_address(const struct module *module, const Elf64_Sym *symbol)
{
	void *address = symbol ? (void *)(module->info->dlpi_addr + symbol->st_value) : NULL;

	if (symbol && ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
		return ((void *(*)(void))address)();
	return address;
}

struct search {
	const char *name;
	void *address;
};

static bool search_module(const struct module *module, void *data)
{
	struct search *search = data;

	search->address = module_address(module, search->name);
	return search->address;
}

void *global_symbol(const char *name)
{
	struct search search = { name, NULL };

	for_each_module(search_module, &search);
	return search.address;
}
