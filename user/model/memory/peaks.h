/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MODEL_MEMORY_PEAKS_H
#define MODEL_MEMORY_PEAKS_H

#include "model/findings.h"

void find_peaks(const struct profile *profile, struct findings *findings);

#endif
