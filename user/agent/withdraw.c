// SPDX-License-Identifier: GPL-2.0
/*
 * Takes back the entry points that the program would not have had, or that
 * are not to be followed.
 *
 * Programs test for mallocx() and its kin, with dlsym() or a weak reference,
 * to learn which allocator they run on. A library loaded later may bring its
 * own operator new or mi_malloc(). Both must find what they would have found
 * without the agent.
 */
#include <sys/mman.h>

#include "agent/modules.h"
#include "agent/next.h"

/* Not on the stack, which may be a small one. */
static uintptr_t withdrawn[NR_WRAPPERS]; /* addresses; 0: the wrapper stays */
static uintptr_t first_withdrawn = UINTPTR_MAX, last_withdrawn;

static bool protect(const void *start, size_t size, int protection)
{
	uintptr_t page = (uintptr_t)start & -PAGE_BYTES;

	return !checked_syscall(SYS_mprotect, page, (uintptr_t)start + size - page, protection);
}

/*
 * Changes the whole segment that holds the symbols, since each mapping that is split off slows
 * every fork(). But older linkers put them among the code.
 */
static bool make_writable(const struct module *module, const Elf64_Sym *symbols, size_t size,
			  bool is_writable)
{
	const Elf64_Phdr *header = header_holding(module->info, symbols);
	int protection = PROT_READ | (is_writable || header->p_flags & PF_W ? PROT_WRITE : 0);

	if (header->p_flags & (PF_W | PF_X))
		return protect(symbols, size,
			       protection | (header->p_flags & PF_X ? PROT_EXEC : 0));
	return protect((void *)(module->info->dlpi_addr + header->p_vaddr), header->p_memsz,
		       protection);
}

/* The loader's look-up passes over a symbol whose value is 0. */
static bool hide_symbols(const struct module *module, void *unused)
{
	size_t size = is_agent(module) ? module->hash[1] * sizeof(Elf64_Sym) : 0;

	(void)unused;
	if (!size || !make_writable(module, module->symbols, size, true))
		return false;
	for (int wrapper = 0; wrapper < NR_WRAPPERS; wrapper++) {
		Elf64_Sym *symbol = module_symbol(module, wrapper_name(wrapper), false);

		if (!symbol || is_wanted(wrapper))
			continue;
		withdrawn[wrapper] = (uintptr_t)symbol_address(module, symbol);
		if (withdrawn[wrapper] < first_withdrawn)
			first_withdrawn = withdrawn[wrapper];
		if (withdrawn[wrapper] > last_withdrawn)
			last_withdrawn = withdrawn[wrapper];
		symbol->st_value = 0;
	}
	make_writable(module, module->symbols, size, false);
	return true;
}

static int find_withdrawn(uintptr_t address)
{
	if (address < first_withdrawn || address > last_withdrawn)
		return -1;
	for (int wrapper = 0; wrapper < NR_WRAPPERS; wrapper++)
		if (withdrawn[wrapper] == address)
			return wrapper;
	return -1;
}

static void set_reference(const struct dl_phdr_info *info, uintptr_t *reference, void *to)
{
	const Elf64_Phdr *relro = find_header(info, PT_GNU_RELRO);
	uintptr_t start = relro ? info->dlpi_addr + relro->p_vaddr : 0;
	/* The loader protects whole pages only. */
	uintptr_t end = relro ? (start + relro->p_memsz) & -PAGE_BYTES : 0;
	bool read_only = (uintptr_t)reference >= start && (uintptr_t)reference < end;

	if (read_only && !protect(reference, sizeof(*reference), PROT_READ | PROT_WRITE))
		return;
	*reference = (uintptr_t)to;
	if (read_only)
		protect(reference, sizeof(*reference), PROT_READ);
}

static void rebind(const struct module *module, const Elf64_Rela *relocations, size_t size)
{
	for (size_t i = 0; i < size / sizeof(*relocations); i++) {
		const Elf64_Sym *symbol = &module->symbols[ELF64_R_SYM(relocations[i].r_info)];
		uintptr_t *reference = (void *)(module->info->dlpi_addr + relocations[i].r_offset);
		unsigned int type = ELF64_R_TYPE(relocations[i].r_info);
		int wrapper;

		if (type != R_X86_64_GLOB_DAT && type != R_X86_64_JUMP_SLOT && type != R_X86_64_64)
			continue;
		wrapper = find_withdrawn(*reference);
		if (wrapper >= 0 &&
		    (wrapped_function(wrapper) || ELF64_ST_BIND(symbol->st_info) == STB_WEAK))
			set_reference(module->info, reference, wrapped_function(wrapper));
	}
}

/* Corrects the references that the loader bound before the agent could run. */
static bool rebind_module(const struct module *module, void *unused)
{
	const Elf64_Rela *data = dynamic_pointer(module, DT_RELA);
	const Elf64_Rela *calls = dynamic_pointer(module, DT_JMPREL);
	/* These come first, and name nothing. */
	size_t nr_relative = dynamic_value(module, DT_RELACOUNT);

	(void)unused;
	if (dynamic_value(module, DT_FLAGS) & DF_TEXTREL)
		return false;
	if (data)
		rebind(module, data + nr_relative,
		       dynamic_value(module, DT_RELASZ) - nr_relative * sizeof(*data));
	if (calls)
		rebind(module, calls, dynamic_value(module, DT_PLTRELSZ));
	return false;
}

void withdraw_wrappers(void)
{
	if (for_each_module(hide_symbols, NULL))
		for_each_module(rebind_module, NULL);
}

struct redirection {
	const char *name;
	const void *from, *to;
};

static bool redirect_in(const struct module *module, void *data)
{
	const struct redirection *redirection = data;
	Elf64_Sym *symbol = module_symbol(module, redirection->name, false);

	if (!header_holding(module->info, libc_code) || !symbol ||
	    symbol_address(module, symbol) != redirection->from)
		return false;
	if (make_writable(module, symbol, sizeof(*symbol), true)) {
		symbol->st_value = (uintptr_t)redirection->to - module->info->dlpi_addr;
		make_writable(module, symbol, sizeof(*symbol), false);
	}
	return true;
}

/* Makes a look-up of @name in libc itself, as Python's ctypes does, find @to in place of @from. */
void redirect_libc(const char *name, const void *from, const void *to)
{
	for_each_module(redirect_in, &(struct redirection){ name, from, to });
}
