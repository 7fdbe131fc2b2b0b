/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MODEL_VERDICT_MISSED_H
#define MODEL_VERDICT_MISSED_H

#include "model/findings.h"

/* The subject must have been chosen. */
struct missed find_missed(const struct findings *findings);
void missed_add(struct missed *sum, const struct missed *missed);

#endif
