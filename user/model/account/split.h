/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MODEL_ACCOUNT_SPLIT_H
#define MODEL_ACCOUNT_SPLIT_H

#include "model/account/account.h"

/* For accounts_free(). */
struct accounts split_run(const struct profile *profile, enum scenario scenario);

#endif
