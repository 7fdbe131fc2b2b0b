/* SPDX-License-Identifier: GPL-2.0 */
/* Finds an allocator by its symbols, where the agent cannot stand in front of it. */
#ifndef RECORD_SYMBOLS_ALLOCATOR_CODE_H
#define RECORD_SYMBOLS_ALLOCATOR_CODE_H

#include <elfutils/libdwfl.h>

#include "profile/profile.h"

struct code_range {
	uint64_t start, end;
};

struct allocator_code {
	const char *name;		    /* NULL: none was found */
	TABLE_OF(struct code_range) ranges; /* in order, and to be freed; none if it is stripped */
};

/* Each takes in the one before. */
enum allocator_scope {
	IN_EXECUTABLE,
	IN_KNOWN_LIBRARIES,
	IN_ANY_FILE /* which reads the symbols of every library */
};

struct allocator_code allocator_code_find(Dwfl *dwfl, enum allocator_scope scope);
bool allocator_code_holds(const struct allocator_code *code, uint64_t pc);

#endif
