// SPDX-License-Identifier: GPL-2.0
/* The table of causes, made from their list. */
#include "model/cause/cause.h"
#include "model/cause/table.h"

#define DECLARE(constant, name) extern const struct cause_type name##_cause;
#define ENTRY(constant, name) [constant] = &name##_cause,

FOR_EACH_CAUSE(DECLARE)

const struct cause_type *const cause_types[NR_CAUSES] = { FOR_EACH_CAUSE(ENTRY) };

const char *cause_id(enum cause cause)
{
	return cause_types[cause]->id;
}

enum stage cause_stage(enum cause cause)
{
	return cause_types[cause]->stage;
}

enum strength cause_cure(enum cause cause)
{
	return cause_types[cause]->cure;
}
