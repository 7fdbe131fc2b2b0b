# SPDX-License-Identifier: GPL-2.0
"""memperf verify, mostly on scripts whose time under each variant is set by a sleep."""

import json
import os
import signal
from pathlib import Path

import pytest

from harness import MEMPERF, WORKLOADS, ask, assert_refused, execute, started, wait_until


def script(**by_allocator):
    cases = "".join(f"*{name}*) {does};; " for name, does in by_allocator.items())
    return ["sh", "-c", f'case "$LD_PRELOAD" in {cases} *) sleep 0.3;; esac']


def by_name(result):
    return {variant["name"]: variant for variant in result["variants"]}


def test_it_says_so_first_and_times_the_advice_and_each_allocator():
    result = execute(MEMPERF, "verify", "--format=json", "--budget=8", "--",
                     WORKLOADS / "heap_sawtooth", "0.3")
    variants = by_name(json.loads(result.stdout))
    assert "will rerun" in result.stderr.splitlines()[0] and "round 1" in result.stderr
    assert list(variants)[:2] == ["as it is", "advice"]
    assert sorted(list(variants)[2:]) == ["jemalloc", "mimalloc", "tcmalloc"]
    assert "GLIBC_TUNABLES" in variants["advice"]["env"]
    assert variants["advice"]["predicted_seconds"] < variants["as it is"]["seconds"]
    assert all(each["seconds"] > 0 and each["peak_resident_bytes"] > 10 << 20
               for each in variants.values())
    assert os.listdir() == []


@pytest.mark.parametrize("failure, expected", [
    ("exit 7", "status 7"), ("kill -SEGV $$", "signal 11"), ("sleep 100", "stopped after")])
def test_a_variant_that_fails_never_wins(failure, expected):
    result = ask("verify", "--budget=40", "--",
                 *script(jemalloc=failure, tcmalloc="sleep 0.05", mimalloc="exit 1"))
    failed = by_name(result)["jemalloc"]
    assert (result["winner"], result["ended"]) == ("tcmalloc", "clear")
    assert (failed["outcome"], failed["seconds"]) == ("failed", None)
    assert expected in failed["failure"]


def test_a_preloaded_allocator_is_replaced_and_glibc_is_tried():
    variants = by_name(ask("verify", "--budget=0.1", "--", "env",
                           "LD_PRELOAD=libjemalloc.so.2 libm.so.6", "sleep", "0.1"))
    assert {name: each["env"].get("LD_PRELOAD") for name, each in variants.items()} == {
        "as it is": None, "glibc": "libm.so.6", "tcmalloc": "libtcmalloc_minimal.so.4:libm.so.6",
        "mimalloc": "libmimalloc.so.2:libm.so.6"}
    assert {(each["outcome"], each["seconds_low"]) for each in variants.values()} == {
        ("unclear", None)}


def test_every_run_reads_the_same_file():
    Path("input").write_text("line\n")
    with open("input") as stdin:
        result = ask("verify", "--budget=0.1", "--", "sh", "-c", "cat >>seen; echo noise",
                     stdin=stdin)
    # The profiled run, and four variants in each round that the budget had room for.
    assert result["rounds"] >= 1
    assert Path("seen").read_text() == "line\n" * (1 + 4 * result["rounds"])


@pytest.mark.parametrize("command, expected", [
    ("exit 4", "nothing to compare with"), ("mkdir once", "cannot be repeated")])
def test_a_command_that_fails_as_it_is_leaves_the_output_alone(command, expected):
    Path("out").write_text("old")
    assert_refused(execute(MEMPERF, "verify", "-o", "out", "--", "sh", "-c", command), 1, expected)
    assert [path.read_text() for path in Path().glob("out*")] == ["old"]


def test_a_static_program_has_nothing_to_try(program):
    assert_refused(execute(MEMPERF, "verify", "--", program("phased.c", "-static"), "compute:10"),
                   1, "nothing to try")


def test_an_interrupt_stops_the_command_and_reports():
    command = 'echo $$ >>pids; [ "$(wc -l <pids)" -lt 11 ] || exec sleep 100; sleep 0.2'
    with started(MEMPERF, "verify", "--", "sh", "-c", command) as verify:
        wait_until(lambda: Path("pids").exists() and len(Path("pids").read_text().split()) == 11)
        verify.send_signal(signal.SIGTERM)
        assert "2 rounds, until it was interrupted" in verify.communicate()[0]
    assert not Path("/proc", Path("pids").read_text().split()[-1]).exists()
