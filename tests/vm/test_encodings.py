# SPDX-License-Identifier: GPL-2.0
"""The events chosen for each generation, against the codes in perf's tables. Needs no guest."""
import pytest

import sources as src
from guest import BUILD, host
from script import HITM, IBS_OP, L3_MISS, LOAD_TLB_MISS, LOADS, STORE_TLB_MISS, STORES

TYPES = {"cpu": 4, "cpu_core": 4, "cpu_atom": 10, "ibs_op": 11}
MIN_LATENCY = 32

HASWELL = {LOADS: src.LOAD_LATENCY, STORES: src.ALL_STORES, HITM: src.SNOOP_HITM,
           LOAD_TLB_MISS: src.LOAD_STLB_MISS}
ICELAKE = {**HASWELL, STORE_TLB_MISS: src.STORE_STLB_MISS}
GOLDEN_COVE = {**HASWELL, STORES: src.STORE_SAMPLE, L3_MISS: src.LOAD_L3_MISS}
LION_COVE = {LOADS: src.LOAD_LATENCY, STORES: src.STORE_SAMPLE}
GRACEMONT = {LOADS: src.ATOM_LOADS, STORES: src.ATOM_STORES}

# libpfm4 4.13 knows no CPU after Sapphire Rapids, and then has only the architectural events.
UNKNOWN = "ix86arch"


def choose(devices, libpfm_name, driver_name, pmus, max_precise=3):
    for pmu in pmus:
        (devices / pmu / "caps").mkdir(parents=True)
        (devices / pmu / "type").write_text(f"{TYPES[pmu]}\n")
        (devices / pmu / "caps/pmu_name").write_text(f"{driver_name}\n")
        (devices / pmu / "caps/max_precise").write_text(f"{max_precise}\n")
    output = host("env", f"LIBPFM_FORCE_PMU={libpfm_name}", BUILD / "vm/puppet", "choose", devices)
    return sorted(tuple(map(int, line.split()[1:])) for line in output.splitlines())


@pytest.mark.parametrize("libpfm_name, driver_name, pmus", [
    *[(name, "haswell", {"cpu": HASWELL}) for name in ("hsw", "hsw_ep")],
    *[(name, "broadwell", {"cpu": HASWELL}) for name in ("bdw", "bdw_ep")],
    *[(name, "skylake", {"cpu": HASWELL}) for name in ("skl", "skx", "clx")],
    *[(name, "icelake", {"cpu": ICELAKE}) for name in ("icl", "icx")],
    *[(name, "sapphire_rapids", {"cpu": GOLDEN_COVE}) for name in ("spr", UNKNOWN)],
    (UNKNOWN, "granite_rapids", {"cpu": GOLDEN_COVE}),
    (UNKNOWN, "gracemont", {"cpu": GRACEMONT}),
    (UNKNOWN, "crestmont", {"cpu": GRACEMONT}),
    (UNKNOWN, "alderlake_hybrid", {"cpu_core": GOLDEN_COVE, "cpu_atom": GRACEMONT}),
    (UNKNOWN, "meteorlake_hybrid", {"cpu_core": GOLDEN_COVE, "cpu_atom": GRACEMONT}),
    (UNKNOWN, "lunarlake_hybrid", {"cpu_core": LION_COVE, "cpu_atom": GRACEMONT})])
def test_intel(tmp_path, libpfm_name, driver_name, pmus):
    assert choose(tmp_path, libpfm_name, driver_name, pmus) == sorted(
        (TYPES[pmu], role, config, MIN_LATENCY if role == LOADS else 0)
        for pmu, events in pmus.items() for role, config in events.items())


@pytest.mark.parametrize("libpfm_name", ["amd64_fam17h_zen1", "amd64_fam17h_zen2",
                                         "amd64_fam19h_zen3", "amd64_fam19h_zen4", UNKNOWN])
def test_every_zen_gets_ibs(tmp_path, libpfm_name):
    assert choose(tmp_path, libpfm_name, "", ["cpu", "ibs_op"]) == [
        (TYPES["ibs_op"], IBS_OP, src.IBS_COUNT_OPS, 0)]


def test_a_core_that_the_kernel_does_not_know_gets_no_events(tmp_path):
    assert choose(tmp_path, "skx", "generic_arch_v5+", ["cpu"]) == []


def test_a_virtual_pmu_without_pebs_gets_no_events(tmp_path):
    assert choose(tmp_path, "skx", "skylake", ["cpu"], max_precise=0) == []
