// SPDX-License-Identifier: GPL-2.0
#include <linux/perf_event.h>

#include "attribution.h"
#include "classify.h"

#define BEYOND_L1 MEMPERF_IS(L1_MISS)
#define BEYOND_L2 (BEYOND_L1 | MEMPERF_IS(L2_MISS))
#define BEYOND_L3 (BEYOND_L2 | MEMPERF_IS(L3_MISS))

/* Newer Intel cores name some levels by number only. */
static u32 numbered_level(union perf_mem_data_src source)
{
	switch (source.mem_lvl_num) {
	case PERF_MEM_LVLNUM_L2:
	case PERF_MEM_LVLNUM_LFB:
		return BEYOND_L1;
	case PERF_MEM_LVLNUM_L3:
		return source.mem_lvl & PERF_MEM_LVL_MISS ? BEYOND_L3 : BEYOND_L2;
	case PERF_MEM_LVLNUM_L2_MHB:
		return BEYOND_L2;
	case PERF_MEM_LVLNUM_L4:
	case PERF_MEM_LVLNUM_MSC:
	case PERF_MEM_LVLNUM_CXL:
	case PERF_MEM_LVLNUM_ANY_CACHE:
	case PERF_MEM_LVLNUM_RAM:
	case PERF_MEM_LVLNUM_PMEM:
		return BEYOND_L3;
	default:
		return 0;
	}
}

/* Linux 6.1 describes most IBS levels, and every kernel Haswell's stores, by flags only. */
static u32 level(union perf_mem_data_src source)
{
	u32 flags = source.mem_lvl;
	bool missed = flags & PERF_MEM_LVL_MISS;

	if (flags & (PERF_MEM_LVL_UNC | PERF_MEM_LVL_IO))
		return 0;
	if (source.mem_remote)
		return BEYOND_L3;
	/* Before REM_CCE1: up to Zen 3, "a cache of this node" sets both. */
	if (flags & PERF_MEM_LVL_L3)
		return missed ? BEYOND_L3 : BEYOND_L2;
	if (flags & (PERF_MEM_LVL_LOC_RAM | PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2 |
		     PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2))
		return BEYOND_L3;
	if (flags & PERF_MEM_LVL_L2)
		return missed ? BEYOND_L2 : BEYOND_L1;
	if (flags & PERF_MEM_LVL_LFB)
		return BEYOND_L1;
	if (flags & PERF_MEM_LVL_L1)
		return missed ? BEYOND_L1 : 0;
	return numbered_level(source);
}

/* Without the direction, which the event tells. */
u32 memperf_classify_pebs(u64 data_src)
{
	union perf_mem_data_src source = { .val = data_src };
	u32 classes = level(source);

	if (source.mem_snoop & PERF_MEM_SNOOP_HITM)
		classes |= MEMPERF_IS(HITM);
	/* Both vendors report a read-modify-write as a load. */
	if (source.mem_lock & PERF_MEM_LOCK_LOCKED)
		classes |= MEMPERF_IS(LOCKED) | MEMPERF_SAMPLE_WRITES;
	if (source.mem_dtlb & PERF_MEM_TLB_MISS && source.mem_dtlb & PERF_MEM_TLB_L2)
		classes |= MEMPERF_IS(TLB_MISS);
	return classes;
}

/* Return 0 for an op that is neither a load nor a store. */
u32 memperf_classify_ibs(u64 data_src)
{
	union perf_mem_data_src source = { .val = data_src };
	u32 classes = memperf_classify_pebs(data_src);

	/* The driver runs out of answers only after it has ruled out L1 and L2. */
	if (source.mem_lvl & PERF_MEM_LVL_NA)
		classes |= BEYOND_L2;
	if (source.mem_op & PERF_MEM_OP_STORE)
		return classes | MEMPERF_IS(STORE) | MEMPERF_SAMPLE_WRITES;
	if (source.mem_op & PERF_MEM_OP_LOAD)
		return classes | MEMPERF_IS(LOAD);
	return 0;
}
