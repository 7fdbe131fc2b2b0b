/* SPDX-License-Identifier: GPL-2.0 */
/* Shared by the parts of the calibration. */
#ifndef RECORD_CALIBRATE_H
#define RECORD_CALIBRATE_H

#include "profile/profile.h"

/* Each cost is the median of this many trials. */
#define NR_TRIALS 9

double median(double *values, size_t nr);
/* In small pages, as most heaps are. */
char *map_arena(size_t size);

void calibrate_loads(struct calibration_row *costs);
void calibrate_sharing(struct calibration_row *costs);

#endif
