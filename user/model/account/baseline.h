/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MODEL_ACCOUNT_BASELINE_H
#define MODEL_ACCOUNT_BASELINE_H

#include "model/account/account.h"

/* What a well-behaved allocator would spend on all the calls of a row. */
double baseline_ns(const struct accounts *accounts, const struct call_row *calls);

#endif
