/* SPDX-License-Identifier: GPL-2.0 */
/* The list of sources, and the set of them that one recording uses. */
#ifndef RECORD_SOURCES_H
#define RECORD_SOURCES_H

#include "record/source/source.h"

/* In the order in which they start, and from the poorest to the richest. Ends with NULL. */
extern const struct source_ops *const all_sources[];

/* What --source takes, from "auto" to "none". Ends with NULL; the array is to be freed. */
const char **source_choices(void);

struct sources {
	TABLE_OF(struct source);
};

/* Calls an operation of each running source that has it. */
#define sources_call(sources, operation, ...)                                  \
	do {                                                                   \
		for_each_row(source, sources)                                  \
			if (source->is_running && source->ops->operation)      \
				source->ops->operation(source, ##__VA_ARGS__); \
	} while (0)

/*
 * The first starts those that come before the command's process, and the second the rest, up
 * to @choice of source_choices(). Each returns NULL, or an error to be freed.
 */
char *sources_start_required(struct sources *sources, struct recording *recording);
char *sources_start_optional(struct sources *sources, struct recording *recording,
			     const char *choice);
void sources_stop(struct sources *sources);

#endif
