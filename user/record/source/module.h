/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RECORD_SOURCE_MODULE_H
#define RECORD_SOURCE_MODULE_H

#include "record/task/stacks.h"

/* Leaves in the run's row which back end started, or why none did. NULL if none did. */
struct module_source *module_source_start(struct profile *profile, pid_t pid);
/* Call it before a process is removed: only its segment can name the sites. */
void module_source_collect(struct module_source *module, struct stacks *stacks);
void module_source_close(struct module_source *module);

#endif
