/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RECORD_TASK_ALLOCATOR_H
#define RECORD_TASK_ALLOCATOR_H

#include "memperf/segment.h"
#include "profile/profile.h"

/* NULL if it is not known. */
const char *allocator_version(struct profile *profile, const struct image *image);
/* To be freed. */
char *allocator_settings(const struct image *image);

#endif
