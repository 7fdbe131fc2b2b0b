/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MODEL_ACCOUNT_UNSEEN_H
#define MODEL_ACCOUNT_UNSEEN_H

#include "model/account/account.h"

/* Finds which processes can be judged, and adds the time of allocators that the agent missed. */
void add_unseen_allocators(struct accounts *accounts);

#endif
