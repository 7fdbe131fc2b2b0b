/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RECORD_SYMBOLS_SYMBOLS_H
#define RECORD_SYMBOLS_SYMBOLS_H

#include "profile/profile.h"

void symbols_resolve(struct profile *profile);

#endif
