/* SPDX-License-Identifier: GPL-2.0 */
/* Which CPU this is. */
#ifndef X86_CPU_H
#define X86_CPU_H

#include <stdbool.h>
#include <stdint.h>

/* Of most so far, for where the C library cannot tell. */
#define USUAL_L1_SETS 64
#define USUAL_L1_WAYS 8

/* Its family, model and stepping: EAX of CPUID leaf 1. */
uint32_t cpu_signature(void);
/* For the AMD CPU with that signature. */
bool ibs_reports_hitm(uint32_t signature);

#endif
