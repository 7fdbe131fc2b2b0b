/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RECORD_TASK_OBSTACLE_H
#define RECORD_TASK_OBSTACLE_H

#include "record/task/recording.h"

/* For a command that is yet to start, and may end before procfs is read. */
void obstacle_foresee(struct recording *recording, struct process *process, const char *name);
/* For a live process with no segment. @initial_sp is procfs's, and tells one program from the next.
 */
void obstacle_find(struct recording *recording, struct process *process, uint64_t initial_sp);

#endif
