/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RECORD_SYMBOLS_SHARED_ELF_H
#define RECORD_SYMBOLS_SHARED_ELF_H

#include <elfutils/libdwfl.h>

/* Takes the place of dwfl_linux_proc_find_elf(). */
int find_shared_elf(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
		    char **path, Elf **elf);
/* After dwfl_end(): a file that stays mapped keeps its file system from being unmounted. */
void drop_unused_elfs(void);

#endif
