// SPDX-License-Identifier: GPL-2.0
/* Which CPU this is. */
#include <cpuid.h>

#include "x86/cpu.h"

uint32_t cpu_signature(void)
{
	unsigned int signature, ebx, ecx, edx;

	__cpuid(1, signature, ebx, ecx, edx);
	return signature;
}

/* The models are those of perf_ibs_cache_hit_st_valid() in the kernel: all of Zen 3. */
bool ibs_reports_hitm(uint32_t signature)
{
	unsigned int family = (signature >> 8 & 0xf) + (signature >> 20 & 0xff);
	unsigned int model = (signature >> 4 & 0xf) | (signature >> 12 & 0xf0);

	return family != 0x19 || (model >= 0x10 && model < 0x20) || model >= 0x60;
}
