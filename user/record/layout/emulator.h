/* SPDX-License-Identifier: GPL-2.0 */
/* Starts and stops a memperf-emulator. */
#ifndef RECORD_LAYOUT_EMULATOR_H
#define RECORD_LAYOUT_EMULATOR_H

#include <stdbool.h>
#include <sys/types.h>

#include "memperf/address_trace.h"

struct emulator {
	pid_t pid; /* 0: it is not running */
	int socket;
	struct trace_exchange *exchange;
};

/* For traces of the process @target. It dies with the calling thread. Returns 0 or -errno. */
int emulator_start(struct emulator *emulator, const char *path, pid_t target);
void emulator_stop(struct emulator *emulator);

#endif
