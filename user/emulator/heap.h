/* SPDX-License-Identifier: GPL-2.0 */
#ifndef EMULATOR_HEAP_H
#define EMULATOR_HEAP_H

#include "emulator/memory.h"
#include "emulator/steps.h"

void heap_forget(void);
/* Does that function's work, and lists any new block. False if it could not. */
bool run_heap_function(uc_engine *engine, struct steps *steps, enum emulated_function function,
		       const uint64_t arguments[static 3], uint64_t *result);

#endif
