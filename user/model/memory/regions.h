/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MODEL_MEMORY_REGIONS_H
#define MODEL_MEMORY_REGIONS_H

#include "model/findings.h"

void find_regions(const struct profile *profile, struct findings *findings);

#endif
