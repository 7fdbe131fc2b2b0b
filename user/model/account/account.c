// SPDX-License-Identifier: GPL-2.0
/* Turns timer samples into CPU time. */
#include "model/account/account.h"

double placed_samples(const struct thread_row *row)
{
	double nr = 0;

	for (int place = 0; place < NR_PLACES; place++)
		nr += (double)row->places[place];
	return nr;
}

/* The kernel's count where it covers the same time: samples can be lost, or in stolen time. */
double sampled_ns(const struct accounts *accounts, const struct thread_row *row)
{
	const struct run_row *run = accounts->profile->run.rows;
	double ticked_ns = (double)row->timer_samples * (double)run->timer_period_ns;

	if (row->cpu_ns == NONE)
		return ticked_ns;
	return run->timer_mode == TIMER_KERNEL ? (double)row->cpu_ns :
						 fmin(ticked_ns, (double)row->cpu_ns);
}

double place_ns(const struct accounts *accounts, const struct thread_row *row, enum place place)
{
	return ratio((double)row->places[place], placed_samples(row)) * sampled_ns(accounts, row);
}

double access_ns(const struct accounts *accounts, const struct access_row *row)
{
	const struct thread_row *thread = accounts->threads.rows[row->thread].row;
	double ticked_ns = (double)thread->timer_samples *
			   (double)accounts->profile->run.rows->timer_period_ns;

	/* The timer also runs while the hypervisor has the CPU. */
	return row->ns * fmin(1, ratio(or_zero(thread->cpu_ns), ticked_ns));
}

void accounts_free(struct accounts *accounts)
{
	free(accounts->threads.rows);
	free(accounts->processes.rows);
}

/* More memory is never faster, whatever noise the calibration caught. */
double curve_ns(const double points[static NR_SPANS], double bytes)
{
	double position = clamp(log2(fmax(1, bytes) / SPAN_BYTES(0)) / 2, 0, NR_SPANS - 1);
	int below = (int)position;
	double low = INFINITY, high = INFINITY;

	for (int span = NR_SPANS - 1; span >= below; span--) {
		high = low;
		low = fmin(low, points[span]);
	}
	return isfinite(high) ? low * pow(ratio(high, low), position - below) : low;
}
