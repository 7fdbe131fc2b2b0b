/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RECORD_SYMBOLS_FUNCTION_BOUNDS_H
#define RECORD_SYMBOLS_FUNCTION_BOUNDS_H

#include <elfutils/libdwfl.h>
#include <stdbool.h>

/* Where the function at @address starts, and where the next does. False if that is not known. */
bool function_bounds(Dwfl_Module *module, uint64_t address, uint64_t *start, uint64_t *end);

#endif
