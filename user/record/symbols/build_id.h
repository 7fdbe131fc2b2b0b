/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RECORD_SYMBOLS_BUILD_ID_H
#define RECORD_SYMBOLS_BUILD_ID_H

#include <elfutils/libdwfl.h>
#include <libiberty/libiberty.h>
#include <stdio.h>

/* In hexadecimal, to be freed; NULL if the file has none. */
static inline char *module_build_id(Dwfl_Module *module)
{
	const unsigned char *bytes;
	GElf_Addr address;
	int size = dwfl_module_build_id(module, &bytes, &address);
	char *text = size > 0 ? xmalloc(2 * (size_t)size + 1) : NULL;

	for (ssize_t i = 0; i < size; i++)
		snprintf(text + 2 * i, 3, "%02x", bytes[i]);
	return text;
}

#endif
