/* SPDX-License-Identifier: GPL-2.0 */
#ifndef EMULATOR_STRINGS_H
#define EMULATOR_STRINGS_H

#include "emulator/memory.h"
#include "emulator/steps.h"

/* Does that function's work on the copy, and lists its accesses. False if it could not. */
bool run_string_function(uc_engine *engine, struct steps *steps, enum emulated_function function,
			 const uint64_t arguments[static 3], uint64_t *result);

#endif
