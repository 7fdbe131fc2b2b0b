/* SPDX-License-Identifier: GPL-2.0 */
/* Expands to NAME(name) for each entry point, and then undefines NAME. */
#define ALLOC(name, ...) NAME(name)
#define HOT_ALLOC ALLOC
#define HOT_RESIZE ALLOC
#define STORE ALLOC
#define RESIZE ALLOC
#define FREE ALLOC
#define HOT_FREE ALLOC
#define UPKEEP ALLOC

#include "agent/entry_points.h"

#undef ALLOC
#undef HOT_ALLOC
#undef HOT_RESIZE
#undef STORE
#undef RESIZE
#undef FREE
#undef HOT_FREE
#undef UPKEEP
#undef NAME
