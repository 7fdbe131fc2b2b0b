# SPDX-License-Identifier: GPL-2.0
"""The advice: who gets it, and that the installed allocators take each setting."""

import ast
import re

import pytest

from harness import WORKLOADS, execute, preloading, succeed

# Prints jemalloc's options as it read them.
JEMALLOC_OPTIONS = ",stats_print:true,stats_print_opts:mdablxe,abort_conf:true"


def first_setting(recording):
    advice = recording.report["advice"][0]
    assert advice["env"] and advice["line"] in recording.text
    assert 0 <= advice["gain_low"] <= advice["gain"] <= advice["gain_high"] < 1
    return advice["env"]


def faults(recording):
    return sum(thread["faults"] for thread in recording.report["threads"])


@pytest.mark.parametrize("name, allocator, env", [
    ("big_buffers", "glibc", {}),
    ("heap_sawtooth", "glibc", {}),
    ("worker_polled", "glibc", {}),
    ("big_buffers", "jemalloc", {}),
    ("big_buffers", "mimalloc", {}),
    ("big_buffers", "tcmalloc", {"TCMALLOC_AGGRESSIVE_DECOMMIT": "true"}),
])
def test_the_setting_for_refaults_ends_them(record, name, allocator, env):
    before = record(WORKLOADS / name, allocator=allocator, env=env)
    after = record(WORKLOADS / name, allocator=allocator, env=env | first_setting(before))
    assert faults(after) < faults(before) / 4
    assert before.report["advice"][0]["extra_bytes"] > 0


@pytest.mark.parametrize("name, env, expected", [
    ("heap_sawtooth", {}, {"mmap_threshold", "trim_threshold", "top_pad"}),
    ("small_churn", {}, {"tcache_count"}),
    ("aged_list", {}, {"mxfast"}),
    ("sparse_sessions", {}, {"hugetlb"}),
    ("arena_contention", {"MALLOC_ARENA_MAX": "1"}, {"arena_max"}),
])
def test_glibc_takes_its_tunables(record, name, env, expected):
    recording = record(WORKLOADS / name, env=env)
    if expected & {"mxfast", "hugetlb"} and "timer" not in recording.report["sources"]:
        pytest.skip("slow accesses need the timer")
    if "hugetlb" in expected and recording.report["thp_mode"] != "madvise":
        pytest.skip("the kernel does not wait to be asked for huge pages")
    if "arena_max" in expected and not any(
            cause["id"] == "lock_wait" and cause["lost"] > 0.05 for cause in recording.report["causes"]):
        pytest.skip("the threads did not get to run side by side")
    setting = first_setting(recording)
    advised = dict(re.findall(r"glibc\.malloc\.(\w+)=(\d+)", setting["GLIBC_TUNABLES"]))
    listed = dict(re.findall(r"glibc\.malloc\.(\w+): (\w+)", succeed(
        "/lib64/ld-linux-x86-64.so.2", "--list-tunables", env=env | setting)))
    assert expected <= set(advised)
    assert {key: int(listed[key], 0) for key in advised} == {
        key: int(value) for key, value in advised.items()}


@pytest.mark.parametrize("script, expected", [
    ("", "dirty_decay_ms"),
    ("""UPDATE threads SET at_allocator = timer_samples, at_program = 0, at_program_fault = 0,
            faults = 0, at_allocator_memory_syscall = 0;
        UPDATE calls SET size_class = 10, zeroed_bytes = 0, inside_ns = 1e6""", "tcache_max"),
])
def test_jemalloc_takes_its_options(record, script, expected):
    recording = record(WORKLOADS / "big_buffers", allocator="jemalloc")
    if script and "timer" not in recording.report["sources"]:
        pytest.skip("the edit is of the timer's samples")
    options = first_setting(recording.edited(script))["MALLOC_CONF"]
    result = execute("true",
                     env=preloading("jemalloc") | {"MALLOC_CONF": options + JEMALLOC_OPTIONS})
    listed = dict(re.findall(r"opt\.(\w+): (\S+)", result.stderr))
    advised = dict(option.split(":") for option in options.split(","))
    assert result.returncode == 0 and expected in advised
    assert {key: str(ast.literal_eval(listed[key])) for key in advised} == advised


def test_the_users_own_settings_are_kept_and_quoted(record):
    own = "glibc.malloc.tcache_count=4096:glibc.malloc.trim_threshold=1:odd=$(false)';"
    advice = record(WORKLOADS / "heap_sawtooth", env={"GLIBC_TUNABLES": own}).report["advice"][0]
    options = advice["env"]["GLIBC_TUNABLES"].split(":")
    assert options[:2] == ["glibc.malloc.tcache_count=4096", "odd=$(false)';"]
    assert len({option.split("=")[0] for option in options}) == len(options)
    assert succeed("sh", "-c",
                   advice["line"] + " printenv GLIBC_TUNABLES") == ":".join(options) + "\n"


@pytest.mark.parametrize("allocator, version, expected", [
    ("mimalloc", "2.0.9", {"MIMALLOC_RESERVE_OS_MEMORY"}),
    ("mimalloc", "2.1.7", {"MIMALLOC_PURGE_DELAY"}),
    ("glibc", "2.17", set()), ("snmalloc", "1", set())])
def test_settings_go_by_the_version(slowed, allocator, version, expected):
    advice = slowed.edited(f"""UPDATE processes SET allocator = '{allocator}',
                               allocator_version = '{version}'""").report["advice"]
    assert set(advice[0]["env"]) == expected


def test_memory_that_calloc_would_have_to_zero_is_not_kept(slowed):
    sparse = slowed.edited("""UPDATE calls SET kind = 1 WHERE kind IN (0, 4);
                              UPDATE processes SET peak_live_bytes = 100 * peak_resident_bytes""")
    assert sparse.report["verdict"] == "slowed" and "threshold" not in sparse.text


def test_a_change_of_code_names_its_site(slowed):
    site = slowed.report["causes"][0]["sites"][0]
    assert any(f"sites.cpp:{site['line']}" in advice["text"] and advice["env"] == {}
               for advice in slowed.report["advice"])


def test_an_innocent_allocator_gets_none(record):
    recording = record(WORKLOADS / "own_mmap")
    assert recording.report["advice"] == [] and "What to do" not in recording.text
