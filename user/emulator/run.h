/* SPDX-License-Identifier: GPL-2.0 */
#ifndef EMULATOR_RUN_H
#define EMULATOR_RUN_H

#include <stdbool.h>

#include "memperf/address_trace.h"

bool emulator_init(void);
/* Runs from exchange->start, and fills in the rest. */
void emulator_run(struct trace_exchange *exchange);

#endif
