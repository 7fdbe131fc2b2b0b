/* SPDX-License-Identifier: GPL-2.0 */
/* Samples runs that have no agent in them, and counts whose code each sample was in. */
#ifndef VERIFY_SAMPLER_H
#define VERIFY_SAMPLER_H

#include "verify/split.h"

/* Samples can be placed only while their process lives, and the timer's rings hold 60 ms. */
#define SAMPLER_POLL_NS (3 * NSEC_PER_MSEC)

struct sampler;

struct sampler *sampler_new(struct split *split);
/* Whatever we start from now on counts as this side of the split's next round. */
void sampler_start(struct sampler *sampler, enum side side);
void sampler_poll(struct sampler *sampler);
void sampler_stop(struct sampler *sampler);
/* Names the split's functions, and frees @sampler. */
void sampler_finish(struct sampler *sampler);

#endif
