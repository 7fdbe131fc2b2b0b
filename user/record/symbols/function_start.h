/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RECORD_SYMBOLS_FUNCTION_START_H
#define RECORD_SYMBOLS_FUNCTION_START_H

#include <elfutils/libdwfl.h>

/* Of the function at @address; NONE if that is not known. */
int64_t function_start(Dwfl_Module *module, uint64_t address);

#endif
