/* SPDX-License-Identifier: GPL-2.0 */
/* From perf's description of a data source to sample classes. Also builds in user space. */
#ifndef MEMPERF_CLASSIFY_H
#define MEMPERF_CLASSIFY_H

#include <linux/types.h>

u32 memperf_classify_pebs(u64 data_src);
u32 memperf_classify_ibs(u64 data_src);

#endif
