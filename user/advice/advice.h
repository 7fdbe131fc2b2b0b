/* SPDX-License-Identifier: GPL-2.0 */
/* What would win back the time lost. It points into the findings; report/ puts it into words. */
#ifndef ADVICE_ADVICE_H
#define ADVICE_ADVICE_H

#include "advice/settings.h"

enum advice_kind {
	ADVICE_SETTINGS,
	ADVICE_ALLOCATOR,
	ADVICE_CODE,
	ADVICE_UPKEEP /* make fewer such calls as malloc_trim() */
};

struct advice {
	enum advice_kind kind;
	enum cause cause; /* the largest that it addresses */
	struct range gain;
	int64_t extra_bytes; /* its price in peak resident memory; NONE if not known */

	struct tuned_settings settings;	   /* of ADVICE_SETTINGS; otherwise empty */
	const struct allocator *allocator; /* of ADVICE_ALLOCATOR; otherwise NULL */
	const char *reason;		   /* for moving to it */
	const struct code *code;	   /* of ADVICE_CODE and ADVICE_UPKEEP */
};

struct advice_list {
	TABLE_OF(struct advice); /* best first */
};

struct advice_list find_advice(const struct findings *findings);
void advice_free(struct advice_list *list);

#endif
