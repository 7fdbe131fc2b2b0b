/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The executable and libraries that are loaded, and their symbols. Before glibc
 * 2.34, dlsym() is in a library that the program may not have. It also allocates,
 * and changes what dlerror() says.
 */
#ifndef AGENT_MODULES_H
#define AGENT_MODULES_H

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

struct module {
	const struct dl_phdr_info *info;
	const Elf64_Dyn *dynamic;
	Elf64_Sym *symbols;
	const char *strings;
	const uint32_t *gnu_hash, *hash;
	const Elf64_Half *versions;
};

#pragma GCC visibility push(hidden)

extern const char __ehdr_start[]; /* where the agent is loaded */

/* In the order that the loader searches them, until @visit returns true. Says whether it did. */
bool for_each_module(bool (*visit)(const struct module *module, void *data), void *data);

uintptr_t dynamic_value(const struct module *module, Elf64_Sxword tag);
void *dynamic_pointer(const struct module *module, Elf64_Sxword tag);
const Elf64_Phdr *find_header(const struct dl_phdr_info *info, Elf64_Word type);
const Elf64_Phdr *header_holding(const struct dl_phdr_info *info, const void *address);

/* With @any_version, also one that is kept for old programs only. NULL if there is none. */
Elf64_Sym *module_symbol(const struct module *module, const char *name, bool any_version);
void *symbol_address(const struct module *module, const Elf64_Sym *symbol);
/* The first definition in any module. */
void *global_symbol(const char *name);

#pragma GCC visibility pop

static inline void *module_address(const struct module *module, const char *name)
{
	return symbol_address(module, module_symbol(module, name, false));
}

static inline bool is_agent(const struct module *module)
{
	return module->info->dlpi_addr == (uintptr_t)__ehdr_start;
}

#endif
