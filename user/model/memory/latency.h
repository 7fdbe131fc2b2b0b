/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MODEL_MEMORY_LATENCY_H
#define MODEL_MEMORY_LATENCY_H

#include "model/memory/stall.h"

/* The mean cost of a load at random from so much memory. */
double cache_ns(const struct accounts *accounts, double lines);
double tlb_ns(const struct accounts *accounts, double pages);
double load_ns(const struct accounts *accounts, struct footprint footprint);

#endif
