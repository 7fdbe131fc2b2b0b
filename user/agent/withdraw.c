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
#include <link.h>
#include <string.h>
#include <sys/mman.h>

#include "agent/next.h"

extern const Elf64_Ehdr __ehdr_start __attribute__((visibility("hidden")));

struct withdrawn {
	uintptr_t addresses[NR_ENTRY_POINTS]; /* 0: the entry point stays */
	uintptr_t first, last;
};

static uintptr_t dynamic_value(const Elf64_Dyn *dynamic, Elf64_Sxword tag)
{
	for (; dynamic && dynamic->d_tag != DT_NULL; dynamic++)
		if (dynamic->d_tag == tag)
			return dynamic->d_un.d_val;
	return 0;
}

/* glibc's loader adds the load address to these, where it can write to them; musl's never does. */
static void *dynamic_pointer(const Elf64_Dyn *dynamic, Elf64_Sxword tag, uintptr_t base)
{
	uintptr_t value = dynamic_value(dynamic, tag);

	return (void *)(value && value < base ? base + value : value);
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

static int find_unfollowed(const char *name)
{
	for (int entry = 0; entry < NR_ENTRY_POINTS; entry++)
		if (name[0] == entry_name(entry)[0] && !strcmp(name, entry_name(entry)))
			return is_followed(entry) ? -1 : entry;
	return -1;
}

/* The loader's look-up passes over a symbol whose value is 0. */
static void hide_symbols(struct withdrawn *withdrawn)
{
	uintptr_t base = (uintptr_t)&__ehdr_start;
	Elf64_Sym *symbols = dynamic_pointer(_DYNAMIC, DT_SYMTAB, base);
	const char *strings = dynamic_pointer(_DYNAMIC, DT_STRTAB, base);
	const Elf64_Word *hash = dynamic_pointer(_DYNAMIC, DT_HASH, base);
	size_t nr_symbols = hash ? hash[1] : 0;

	if (protect(symbols, nr_symbols * sizeof(*symbols), PROT_READ | PROT_WRITE))
		return;
	for (Elf64_Sym *symbol = symbols; symbol < symbols + nr_symbols; symbol++) {
		int entry = symbol->st_value ? find_unfollowed(strings + symbol->st_name) : -1;
		uintptr_t address = base + symbol->st_value;

		if (entry < 0)
			continue;
		withdrawn->addresses[entry] = address;
		if (address < withdrawn->first)
			withdrawn->first = address;
		if (address > withdrawn->last)
			withdrawn->last = address;
		symbol->st_value = 0;
	}
	protect(symbols, nr_symbols * sizeof(*symbols), PROT_READ);
}

static int find_withdrawn(const struct withdrawn *withdrawn, uintptr_t address)
{
	if (address < withdrawn->first || address > withdrawn->last)
		return -1;
	for (int entry = 0; entry < NR_ENTRY_POINTS; entry++)
		if (withdrawn->addresses[entry] == address)
			return entry;
	return -1;
}

static void set_reference(const struct dl_phdr_info *object, uintptr_t *reference, void *to)
{
	const Elf64_Phdr *relro = find_segment(object, PT_GNU_RELRO);
	uintptr_t start = relro ? object->dlpi_addr + relro->p_vaddr : 0;
	/* The loader protects whole pages only. */
	uintptr_t end = relro ? (start + relro->p_memsz) & -PAGE_BYTES : 0;
	bool read_only = (uintptr_t)reference >= start && (uintptr_t)reference < end;

	if (read_only && protect(reference, sizeof(*reference), PROT_READ | PROT_WRITE))
		return;
	*reference = (uintptr_t)to;
	if (read_only)
		protect(reference, sizeof(*reference), PROT_READ);
}

static void rebind(const struct dl_phdr_info *object, const Elf64_Dyn *dynamic,
		   const Elf64_Rela *relocations, size_t size, const struct withdrawn *withdrawn)
{
	const Elf64_Sym *symbols = dynamic_pointer(dynamic, DT_SYMTAB, object->dlpi_addr);

	for (size_t i = 0; i < size / sizeof(*relocations); i++) {
		const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];
		uintptr_t *reference = (void *)(object->dlpi_addr + relocations[i].r_offset);
		unsigned int type = ELF64_R_TYPE(relocations[i].r_info);
		int entry;

		if (type != R_X86_64_GLOB_DAT && type != R_X86_64_JUMP_SLOT && type != R_X86_64_64)
			continue;
		entry = find_withdrawn(withdrawn, *reference);
		if (entry >= 0 && (next[entry] || ELF64_ST_BIND(symbol->st_info) == STB_WEAK))
			set_reference(object, reference, next[entry]);
	}
}

/* Corrects the references that the loader bound before the agent could run. */
static int rebind_object(struct dl_phdr_info *object, size_t size, void *withdrawn)
{
	const Elf64_Phdr *header = find_segment(object, PT_DYNAMIC);
	const Elf64_Dyn *dynamic = header ? (void *)(object->dlpi_addr + header->p_vaddr) : NULL;
	const Elf64_Rela *data = dynamic_pointer(dynamic, DT_RELA, object->dlpi_addr);
	const Elf64_Rela *calls = dynamic_pointer(dynamic, DT_JMPREL, object->dlpi_addr);
	size_t nr_relative =
		dynamic_value(dynamic, DT_RELACOUNT); /* come first, and name nothing */

	(void)size;
	if (dynamic_value(dynamic, DT_FLAGS) & DF_TEXTREL)
		return 0;
	if (data)
		rebind(object, dynamic, data + nr_relative,
		       dynamic_value(dynamic, DT_RELASZ) - nr_relative * sizeof(*data), withdrawn);
	if (calls)
		rebind(object, dynamic, calls, dynamic_value(dynamic, DT_PLTRELSZ), withdrawn);
	return 0;
}

void withdraw_entry_points(void)
{
	struct withdrawn withdrawn = { .first = UINTPTR_MAX };

	hide_symbols(&withdrawn);
	dl_iterate_phdr(rebind_object, &withdrawn);
}
