/* SPDX-License-Identifier: GPL-2.0 */
#ifndef COMPARE_ALIGN_H
#define COMPARE_ALIGN_H

#include "model/findings.h"

/*
 * For each of @from's intervals, and for its end, the interval of @to in
 * which the program was at the same point. To be freed.
 */
size_t *align_runs(const struct findings *from, const struct findings *to);

#endif
