# SPDX-License-Identifier: GPL-2.0
"""Values of perf's data_src for the stand-ins to replay, and the events that carry them."""

LOAD_LATENCY, ALL_STORES, STORE_SAMPLE = 0x01cd, 0x82d0, 0x02cd
SNOOP_HITM, LOAD_STLB_MISS, STORE_STLB_MISS, LOAD_L3_MISS = 0x04d2, 0x11d0, 0x12d0, 0x20d1
ATOM_LOADS, ATOM_STORES = 0x05d0, 0x06d0

# All 14 samples of a capture on a Xeon 8173M, with how often each occurs: the file
# perf.data.weight_struct in the tests of google/perf_data_converter.
SKYLAKE_CAPTURE = [
    (0x11868100242, 5, {"l1_miss"}),
    (0x10668100842, 3, {"l1_miss", "l2_miss"}),
    (0x10268100142, 2, set()),
    (0x1026a100142, 2, {"locked"}),
    (0x10468100442, 1, {"l1_miss"}),
    (0x10650100842, 1, {"l1_miss", "l2_miss", "tlb_miss"}),
]

# The fields of union perf_mem_data_src.
OP_NONE, OP_LOAD, OP_STORE = 1, 2, 4
LVL_NA, LVL_HIT, LVL_MISS, LVL_L1, _, LVL_L2, LVL_L3, LVL_RAM = (1 << n for n in range(5, 13))
HITM_SNOOP = 0x10 << 19
LOCKED = 2 << 24
REMOTE = 1 << 37
TLB_HIT, TLB_MISS, TLB_L1, TLB_L2 = (1 << n for n in range(27, 31))

L1_LOAD = OP_LOAD | LVL_HIT | LVL_L1 | TLB_HIT | TLB_L1
L1_STORE = OP_STORE | LVL_HIT | LVL_L1 | TLB_HIT | TLB_L1
RAM_LOAD = OP_LOAD | LVL_HIT | LVL_RAM | TLB_HIT | TLB_L1
HITM_LOAD = OP_LOAD | LVL_HIT | LVL_L3 | HITM_SNOOP | TLB_HIT | TLB_L1
WALKED_LOAD = OP_LOAD | LVL_HIT | LVL_L2 | TLB_MISS | TLB_L2
WALKED_STORE = OP_STORE | LVL_HIT | LVL_L2 | TLB_MISS | TLB_L2
# What the IBS driver makes of a store that missed L2, since only loads have a source.
FAR_STORE = OP_STORE | LVL_NA | TLB_HIT | TLB_L1
# Intel's events 0xd0 to 0xd3 say no more than this.
BARE_LOAD = OP_LOAD | LVL_NA
