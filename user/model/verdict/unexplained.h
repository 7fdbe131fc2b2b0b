/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MODEL_VERDICT_UNEXPLAINED_H
#define MODEL_VERDICT_UNEXPLAINED_H

#include "model/cause/estimate.h"
#include "model/findings.h"

/* Fills in findings->unexplained. */
void find_unexplained(const struct estimate *estimate, struct findings *findings);
/* The standard error, as a share of the run, from having few traces. */
double layout_error(const struct estimate *estimate);

#endif
