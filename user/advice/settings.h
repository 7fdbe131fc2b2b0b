/* SPDX-License-Identifier: GPL-2.0 */
/* The settings of a run's own allocator that would help it. */
#ifndef ADVICE_SETTINGS_H
#define ADVICE_SETTINGS_H

#include "advice/gain.h"
#include "allocators/allocator.h"

struct tuned_settings {
	TABLE_OF(struct remedy_gain) steps; /* none if no setting would help */
	struct settings env;		    /* carries them all out */
	bool is_overridden;		    /* by the program's own mallopt() calls */
};

struct tuned_settings tune_settings(const struct findings *findings);

#endif
