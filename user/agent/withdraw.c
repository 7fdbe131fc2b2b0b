// SPDX-License-Identifier: GPL-2.0
/*
 * Takes back the entry points that the program would not have had.
 *
 * Programs test for mallocx() and its kin, with dlsym() or a weak reference,
 * to learn which allocator they run on. A library loaded later may bring its
 * own operator new or mi_malloc(). Both must find what they would have found
 * without the agent.
 */
#include <link.h>
#include <string.h>
#include <sys/mman.h>

#include "agent/next.h"

extern const Elf64_Ehdr __ehdr_start __attribute__((visibility("hidden")));

struct withdrawn {
	uintptr_t addresses[NR_ENTRY_POINTS];
	size_t nr;
};

/* The loader has already added the load address to the pointers that are asked for here. */
static uintptr_t dynamic_value(const Elf64_Dyn *dynamic, Elf64_Sxword tag)
{
	for (; dynamic && dynamic->d_tag != DT_NULL; dynamic++)
		if (dynamic->d_tag == tag)
			return dynamic->d_un.d_val;
	return 0;
}

static const Elf64_Phdr *find_segment(const struct dl_phdr_info *object, Elf64_Word type)
{
	for (int i = 0; i < object->dlpi_phnum; i++)
		if (object->dlpi_phdr[i].p_type == type)
			return &object->dlpi_phdr[i];
	return NULL;
}

static int protect(const void *start, size_t size, int protection)
{
	uintptr_t page = (uintptr_t)start & -PAGE_BYTES;

	return mprotect((void *)page, (uintptr_t)start + size - page, protection);
}

static bool is_missing(const char *name)
{
	for (int entry = 0; entry < NR_ENTRY_POINTS; entry++)
		if (!next[entry] && !strcmp(name, entry_name(entry)))
			return true;
	return false;
}

/* The loader's look-up passes over a symbol whose value is 0. */
static void hide_symbols(struct withdrawn *withdrawn)
{
	Elf64_Sym *symbols = (void *)dynamic_value(_DYNAMIC, DT_SYMTAB);
	const char *strings = (void *)dynamic_value(_DYNAMIC, DT_STRTAB);
	const Elf64_Word *hash = (void *)dynamic_value(_DYNAMIC, DT_HASH);
	size_t nr_symbols = hash ? hash[1] : 0;

	if (protect(symbols, nr_symbols * sizeof(*symbols), PROT_READ | PROT_WRITE))
		return;
	for (Elf64_Sym *symbol = symbols; symbol < symbols + nr_symbols; symbol++) {
		if (!symbol->st_value || !is_missing(strings + symbol->st_name))
			continue;
		withdrawn->addresses[withdrawn->nr++] = (uintptr_t)&__ehdr_start + symbol->st_value;
		symbol->st_value = 0;
	}
	protect(symbols, nr_symbols * sizeof(*symbols), PROT_READ);
}

static bool is_withdrawn(const struct withdrawn *withdrawn, uintptr_t address)
{
	for (size_t i = 0; i < withdrawn->nr; i++)
		if (withdrawn->addresses[i] == address)
			return true;
	return false;
}

static void clear_reference(const struct dl_phdr_info *object, uintptr_t *reference)
{
	const Elf64_Phdr *relro = find_segment(object, PT_GNU_RELRO);
	uintptr_t start = relro ? object->dlpi_addr + relro->p_vaddr : 0;
	/* The loader protects whole pages only. */
	uintptr_t end = relro ? (start + relro->p_memsz) & -PAGE_BYTES : 0;
	bool read_only = (uintptr_t)reference >= start && (uintptr_t)reference < end;

	if (read_only && protect(reference, sizeof(*reference), PROT_READ | PROT_WRITE))
		return;
	*reference = 0;
	if (read_only)
		protect(reference, sizeof(*reference), PROT_READ);
}

/* Undoes the weak references that the loader bound before the agent could run. */
static int unbind_object(struct dl_phdr_info *object, size_t size, void *withdrawn)
{
	const Elf64_Phdr *header = find_segment(object, PT_DYNAMIC);
	const Elf64_Dyn *dynamic;
	const Elf64_Rela *relocations;
	const Elf64_Sym *symbols;
	size_t nr;

	(void)size;
	/* A read-only dynamic section, such as the vDSO's, holds unrelocated pointers. */
	if (!header || !(header->p_flags & PF_W))
		return 0;
	dynamic = (void *)(object->dlpi_addr + header->p_vaddr);
	relocations = (void *)dynamic_value(dynamic, DT_RELA);
	symbols = (void *)dynamic_value(dynamic, DT_SYMTAB);
	nr = dynamic_value(dynamic, DT_RELASZ) / sizeof(*relocations);
	if (!relocations || !symbols || dynamic_value(dynamic, DT_FLAGS) & DF_TEXTREL)
		return 0;

	for (size_t i = dynamic_value(dynamic, DT_RELACOUNT); i < nr; i++) {
		const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];
		uintptr_t *reference = (void *)(object->dlpi_addr + relocations[i].r_offset);
		unsigned int type = ELF64_R_TYPE(relocations[i].r_info);

		if ((type == R_X86_64_GLOB_DAT || type == R_X86_64_64) &&
		    ELF64_ST_BIND(symbol->st_info) == STB_WEAK && symbol->st_shndx == SHN_UNDEF &&
		    is_withdrawn(withdrawn, *reference))
			clear_reference(object, reference);
	}
	return 0;
}

void withdraw_missing_entry_points(void)
{
	struct withdrawn withdrawn = { .nr = 0 };

	hide_symbols(&withdrawn);
	dl_iterate_phdr(unbind_object, &withdrawn);
}
