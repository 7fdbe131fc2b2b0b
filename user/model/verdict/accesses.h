/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MODEL_VERDICT_ACCESSES_H
#define MODEL_VERDICT_ACCESSES_H

#include "model/cause/estimate.h"

void find_accesses(const struct estimate *estimate, struct findings *findings);

#endif
