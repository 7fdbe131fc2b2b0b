/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MODEL_TIME_ROLES_H
#define MODEL_TIME_ROLES_H

#include "model/account/account.h"

struct role {
	bool binds;	       /* the run cannot end before its work is done */
	bool counts;	       /* what it saves can shorten the run */
	bool sleeps_are_fixed; /* not a way of waiting for others */
};

/* By thread, to be freed. */
struct role *assign_roles(const struct accounts *accounts);

#endif
