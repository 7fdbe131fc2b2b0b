/* SPDX-License-Identifier: GPL-2.0 */
#ifndef REPORT_MISSED_H
#define REPORT_MISSED_H

#include <jansson.h>

#include "base/table.h"
#include "model/findings.h"

struct missed_note {
	char *what; /* to be freed */
	const char *why;
};

struct missed_notes {
	TABLE_OF(struct missed_note);
};

struct missed_notes missed_notes(const struct missed *missed);
json_t *missed_object(const struct missed *missed);

#endif
