/* SPDX-License-Identifier: GPL-2.0 */
/* How two series vary together, by Welford's method, which keeps its precision in one pass. */
#ifndef BASE_COVARIANCE_H
#define BASE_COVARIANCE_H

struct covariance {
	double nr, mean_x, mean_y;
	double xx, yy, xy; /* sums of the products of deviations from the means */
};

static inline void covariance_add(struct covariance *sums, double x, double y)
{
	double dx = x - sums->mean_x, dy = y - sums->mean_y;

	sums->nr++;
	sums->mean_x += dx / sums->nr;
	sums->mean_y += dy / sums->nr;
	sums->xx += dx * (x - sums->mean_x);
	sums->yy += dy * (y - sums->mean_y);
	sums->xy += dx * (y - sums->mean_y);
}

#endif
