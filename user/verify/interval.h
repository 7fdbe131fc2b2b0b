/* SPDX-License-Identifier: GPL-2.0 */
#ifndef VERIFY_INTERVAL_H
#define VERIFY_INTERVAL_H

#include "base/arithmetic.h"
#include "base/table.h"

/* With fewer, an interval rests on too little to be looked at after every round. */
#define MIN_SETTLING_ROUNDS 5
/* Picking a clear result from many flatters it, so that needs this many half-widths. */
#define SETTLING_MARGIN 2

/* Student's, for a two-sided 95% interval. */
static inline double t_quantile(size_t degrees)
{
	static const double small[] = { NAN, 12.706, 4.303, 3.182, 2.776, 2.571 };
	double n = (double)degrees;

	return degrees < ARRAY_SIZE(small) ? small[degrees] : 1.96 + 2.372 / n + 3.3 / (n * n);
}

/* Half the 95% interval of a mean of @nr values, from their squared distances to it. */
static inline double margin_of(double squares, size_t nr)
{
	return t_quantile(nr - 1) * sqrt(squares / (double)(nr - 1) / (double)nr);
}

#endif
