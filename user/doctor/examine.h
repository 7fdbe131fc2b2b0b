/* SPDX-License-Identifier: GPL-2.0 */
#ifndef DOCTOR_EXAMINE_H
#define DOCTOR_EXAMINE_H

#include <stdbool.h>

/* Prints a line for each source. Returns whether memperf can be used, and passed any self-test. */
bool doctor_examine(bool run_selftest);

#endif
