/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RECORD_SYMBOLS_SYMBOLS_H
#define RECORD_SYMBOLS_SYMBOLS_H

#include "profile/profile.h"

void symbols_resolve(struct profile *profile);
/* Moves each location to the start of its function, or to NONE, and names it by its symbol. */
void symbols_resolve_functions(struct profile *profile);

#endif
