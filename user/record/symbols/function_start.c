// SPDX-License-Identifier: GPL-2.0
/* Even a stripped file lists its functions, in .eh_frame_hdr. libdw has no call for that list. */
#include <dwarf.h>
#include <string.h>

#include "base/none.h"
#include "record/symbols/function_start.h"

/* As every linker writes it. Offsets are from its own start. */
struct frame_index {
	uint8_t format[4];
	int32_t frames;
	uint32_t nr;
	struct {
		int32_t start, frame;
	} functions[];
};

static const uint8_t usual_format[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
					DW_EH_PE_datarel | DW_EH_PE_sdata4 };

static const struct frame_index *find_index(Elf *elf, uint64_t *address)
{
	const struct frame_index *index;
	GElf_Phdr header;
	Elf_Data *data;
	int i = 0;

	do {
		if (!gelf_getphdr(elf, i++, &header))
			return NULL;
	} while (header.p_type != PT_GNU_EH_FRAME);
	data = elf_getdata_rawchunk(elf, (int64_t)header.p_offset, header.p_filesz, ELF_T_WORD);
	if (!data || data->d_size < sizeof(*index))
		return NULL;
	index = data->d_buf;
	*address = header.p_vaddr;
	if (memcmp(index->format, usual_format, sizeof(usual_format)) != 0 ||
	    index->nr > (data->d_size - sizeof(*index)) / sizeof(*index->functions))
		return NULL;
	return index;
}

int64_t function_start(Dwfl_Module *module, uint64_t address)
{
	uint64_t bias = 0, base = 0;
	const struct frame_index *index = find_index(dwfl_module_getelf(module, &bias), &base);
	size_t low = 0, high = index ? index->nr : 0;

	base += bias;
	while (low < high) {
		size_t middle = (low + high) / 2;

		if (base + index->functions[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? (int64_t)(base + index->functions[low - 1].start) : NONE;
}
