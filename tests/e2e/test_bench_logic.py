# SPDX-License-Identifier: GPL-2.0
"""The accuracy benchmark's own statistics, cache and scoring, on made-up timings and reports."""

import dataclasses
import json
import math
import random
import statistics
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "bench"))

import accuracy  # noqa: E402
import losses  # noqa: E402
import profiles  # noqa: E402
import runner  # noqa: E402
import scoring  # noqa: E402
import suite  # noqa: E402
import truth  # noqa: E402
from losses import Loss  # noqa: E402

pytestmark = pytest.mark.quick

NAMES = list(suite.ALLOCATORS)
EQUALS = dict.fromkeys(NAMES, 1.0)
GUILTY = Loss(0.30, 0.25, 0.35)
SLIGHT = Loss(0.07, 0.06, 0.08)
INNOCENT = Loss(0.0, 0.0, 0.02)
UNDECIDED = Loss(0.12, 0.01, 0.20)


def simulate(seconds, count, noise=0.0, seed=1):
    """The machine's speed drifts between rounds by far more than the noise within one."""
    rng = random.Random(seed)
    drifts = [rng.uniform(1, 2) for _ in range(count)]
    return [{name: time * drift * math.exp(rng.gauss(0, noise)) for name, time in seconds.items()}
            for drift in drifts]


@pytest.mark.parametrize("count, tail, rank", [(4, 0.05, -1), (5, 0.05, 0), (6, 0.025, 0),
                                               (10, 0.05, 10), (10, 0.025, 8), (20, 0.01, 43)])
def test_critical_ranks_match_the_published_table(count, tail, rank):
    assert losses.critical_rank(count, tail) == rank


def test_pairing_cancels_drift():
    rounds = simulate(EQUALS | {"glibc": 2.0, "jemalloc": 1.25}, losses.MIN_ROUNDS)
    for name, lost in [("glibc", 0.5), ("jemalloc", 0.2), ("tcmalloc", 0)]:
        assert dataclasses.astuple(losses.loss(rounds, name)) == pytest.approx((lost,) * 3)


def test_too_few_rounds_convict_nobody():
    assert not losses.loss(simulate(EQUALS | {"glibc": 3.0}, losses.MIN_ROUNDS - 1), "glibc").guilty


def test_one_wild_run_moves_nothing():
    rounds = simulate(EQUALS, 12, noise=0.005)
    rounds[3]["glibc"] *= 5
    assert losses.loss(rounds, "glibc").innocent


def test_the_luckiest_of_equals_is_not_the_yardstick():
    ours, naive = [], []
    for seed in range(150):
        rounds = simulate(EQUALS | {"glibc": 1.25}, 6, noise=0.1, seed=seed)
        ours.append(losses.loss(rounds, "glibc").lost)
        naive.append(losses.share(losses.centre(
            losses.log_ratios(rounds, "glibc", losses.fastest(rounds)))))
    assert statistics.mean(naive) > 0.215
    assert statistics.mean(ours) == pytest.approx(0.2, abs=0.012)


def test_the_interval_holds_the_truth_nine_times_in_ten():
    found = [losses.loss(simulate(EQUALS | {"glibc": 1.25}, 8, noise=0.1, seed=seed), "glibc")
             for seed in range(150)]
    assert sum(each.low <= 0.2 <= each.high for each in found) >= 0.9 * len(found)


def test_timing_goes_on_only_for_those_in_doubt():
    assert losses.still_to_time(simulate(EQUALS, 2), NAMES) == NAMES
    assert losses.still_to_time(simulate(EQUALS | {"glibc": 2.0}, 6, noise=0.002), NAMES) == []
    rounds = simulate(EQUALS | {"glibc": 20.0}, 6, noise=0.1)
    assert losses.still_to_time(rounds, NAMES) == NAMES[1:]
    rounds += simulate(dict.fromkeys(NAMES[1:], 1.0), 4, noise=0.1, seed=2)
    assert losses.loss(rounds, "glibc").lost == pytest.approx(0.95, abs=0.01)


@pytest.fixture
def entry(tmp_path, monkeypatch):
    """A script that does nothing, with a cache of its own."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(truth, "environment", lambda entry, allocator: {"NAME": allocator})
    script = tmp_path / "script"
    script.write_text("#!/bin/sh\n")
    script.chmod(0o755)
    return suite.Entry("script", (str(script),))


def test_the_cache_is_keyed_by_bytes_arguments_and_environment(entry):
    files = {truth.cache_file(each) for each in [
        entry, dataclasses.replace(entry, argv=(*entry.argv, "2")),
        dataclasses.replace(entry, env={"A": "1"})]}
    assert truth.cache_file(dataclasses.replace(entry, causes=("refaults",))) in files
    Path(entry.argv[0]).write_text("#!/bin/sh\ntrue\n")
    truth.digest.cache_clear()
    assert len(files | {truth.cache_file(entry)}) == 4


def test_an_undecided_entry_stops_at_the_budget_and_resumes_from_the_cache(entry, monkeypatch):
    glibc = iter([1.0, 1.2] * 100)
    monkeypatch.setattr(truth, "time_run",
                        lambda argv, env: next(glibc) if env["NAME"] == "glibc" else 1.0)
    first = truth.measure(entry, 32, refresh=False)
    assert len(first) == 8
    assert not accuracy.decided(losses.loss(first, "glibc"))
    assert truth.measure(entry, 1, refresh=False) == first
    longer = truth.measure(entry, 40, refresh=False)
    assert len(longer) == 10 and longer[:8] == first
    assert len(truth.measure(entry, 1, refresh=True)) == losses.MIN_ROUNDS


def test_a_failed_run_is_shown_and_fails_the_benchmark(entry, monkeypatch, capsys):
    Path(entry.argv[0]).write_text("#!/bin/sh\necho no input >&2\nexit 7\n")
    monkeypatch.setattr(accuracy, "SUITE", [entry])
    monkeypatch.setattr(sys, "argv", ["accuracy.py", "--truth-only"])
    assert accuracy.main() == 1
    assert "status 7: 'no input'" in capsys.readouterr().out


def test_a_hung_run_is_ended(monkeypatch):
    monkeypatch.setattr(runner, "TIMEOUT_SECONDS", 0.1)
    with pytest.raises(runner.RunFailed, match="was killed"):
        runner.run(["sh", "-c", "sleep 100; true"], runner.BASE_ENV)


def test_a_missing_allocator_is_not_timed_as_glibc(entry, monkeypatch, tmp_path):
    monkeypatch.setitem(suite.ALLOCATORS, "jemalloc", str(tmp_path / "absent.so"))
    with pytest.raises(runner.RunFailed, match="absent.so is missing"):
        runner.environment(entry, "jemalloc")


def pair(true, *verdicts, lost=0.3, cause="refaults", kind=None, faults=(), **known):
    """`known` is what the suite says of the entry; the rest is what memperf says."""
    low, high = (None, None) if lost is None else (lost - 0.02, lost + 0.02)
    findings = [profiles.Finding("glibc", each, lost, low, high, cause, None, kind, faults)
                for each in verdicts]
    known = {name.removeprefix("true_"): value for name, value in known.items()}
    return scoring.Pair(suite.Entry("app", (), ("refaults",), **known), "glibc", true, findings)


def figure(label, *pairs):
    return next(each for each in scoring.summarise(list(pairs)) if each.label.startswith(label))


@pytest.mark.parametrize("label, case, measured, missed", [
    ("slowdowns of 10%", pair(GUILTY, "slowed"), "1 of 1", False),
    ("slowdowns of 10%", pair(GUILTY, "slowed", "unknown"), "0 of 1", True),
    ("slowdowns of 10%", pair(SLIGHT, "fine"), "not measured", False),
    ("slowdowns above 5%", pair(SLIGHT, "fine"), "0 of 1", True),
    ("slowdowns above 5%", pair(UNDECIDED, "fine"), "not measured", False),
    ("innocent", pair(INNOCENT, "fine", "unknown"), "1 of 1", False),
    ("innocent", pair(INNOCENT, "fine", "slowed"), "0 of 1", True),
    ("innocent", pair(UNDECIDED, "slowed"), "not measured", False),
    ("median error, slowed", pair(GUILTY, "slowed", lost=0.26), "4.0 points", False),
    ("median error, slowed", pair(GUILTY, "slowed", lost=0.36), "6.0 points", True),
    ("median error, slowed", pair(INNOCENT, "fine", lost=0), "not measured", False),
    ("median error, all", pair(GUILTY, "slowed", lost=0.36), "6.0 points", False),
    ("median error, all", pair(INNOCENT, "unknown", lost=None), "100.0 points", True),
    ("repeated", pair(UNDECIDED, "fine", "slowed"), "0 of 1", True),
    ("repeated", pair(GUILTY, "slowed"), "not measured", False),
    ("undecided", pair(Loss(0.01, 0.0, 0.09), "slowed"), "0 of 1", False),
    ("undecided", pair(UNDECIDED, "slowed"), "not measured", False),
    ("truth inside", pair(GUILTY, "slowed", lost=0.34), "0 of 1", True),
    ("truth's interval", pair(GUILTY, "slowed", lost=0.34), "1 of 1", False),
    ("known cause", pair(GUILTY, "slowed"), "1 of 1", False),
    ("known cause", pair(GUILTY, "slowed", cause="syscalls"), "0 of 1", True),
    ("known cause", pair(GUILTY, "slowed", under=("jemalloc",)), "not measured", False),
    ("known cause", pair(UNDECIDED, "slowed"), "not measured", False),
    ("false sharing", pair(GUILTY, "slowed", kind="active", true_kind="active"), "1 of 1", False),
    ("false sharing", pair(GUILTY, "slowed", kind="active", true_kind="passive"), "0 of 1", True),
    ("false sharing", pair(INNOCENT, "fine", true_kind="active"), "not measured", False),
    ("program's own", pair(INNOCENT, "fine", faults=("true_sharing", "other"),
                           true_faults=("true_sharing",)), "1 of 1", False),
    ("program's own", pair(INNOCENT, "fine", true_faults=("false_sharing",)), "0 of 1", True),
    ("program's own", pair(GUILTY, "slowed", faults=("false_sharing",), true_faults=()),
     "0 of 1", True),
    ("program's own", pair(INNOCENT, "fine", faults=("true_sharing",)), "not measured", False),
    ("median profiled", pair(GUILTY, "slowed"), "not measured", False),
    ("pairs with no unknown", pair(GUILTY, "slowed", "unknown"), "0 of 1", False),
])
def test_scoring(label, case, measured, missed):
    found = figure(label, case)
    assert (found.measured, found.missed) == (measured, missed)


@pytest.mark.parametrize("label, bad, allowed", [
    ("slowdowns above 5%", pair(GUILTY, "fine"), 1),
    ("slowed pairs within", pair(GUILTY, "slowed", lost=0.46), 2),
    ("truth inside", pair(GUILTY, "slowed", lost=0.34), 4),
])
def test_a_target_in_percent_allows_just_so_many_of_twenty(label, bad, allowed):
    for count in allowed, allowed + 1:
        pairs = [bad] * count + [pair(GUILTY, "slowed")] * (20 - count)
        assert figure(label, *pairs).missed == (count > allowed)


@pytest.fixture
def bench(monkeypatch, capsys):
    """Runs the command line on two slowed entries, of which memperf misses the held-out one."""
    def findings(entry, allocator):
        lost = 0.5 if allocator == "glibc" and not entry.held_out else 0.0
        return [profiles.Finding(allocator, "slowed" if lost else "fine", lost, lost - 0.01,
                                 lost + 0.01, None, None)]

    def main(*arguments):
        monkeypatch.setattr(sys, "argv", ["accuracy.py", "--rescore", *arguments])
        return accuracy.main(), capsys.readouterr().out

    monkeypatch.setattr(accuracy, "SUITE", [suite.Entry("seen", ()),
                                            suite.Entry("unseen", (), held_out=True)])
    monkeypatch.setattr(truth, "cached", lambda entry: simulate(EQUALS | {"glibc": 2.0}, 6))
    monkeypatch.setattr(profiles, "findings", findings)
    return main


def test_held_out_entries_are_scored_apart(bench):
    status, output = bench()
    tuning, held_out = output.partition("TUNING SET")[2].split("HELD OUT")
    assert status == 1
    assert "MISSED" not in tuning and "MISSED" in held_out


def test_tuning_shows_nothing_that_is_held_out(bench, capsys):
    status, output = bench("--tuning")
    assert status == 0
    assert "seen" in output and "unseen" not in output and "HELD OUT" not in output
    with pytest.raises(SystemExit):
        bench("--tuning", "unseen")
    assert "unseen is held out" in capsys.readouterr().err


def test_a_report_gives_the_kind_of_sharing_and_the_programs_faults():
    report = {"allocator": {"name": "glibc"}, "verdict": "slowed", "lost": 0.5, "lost_low": 0.4,
              "lost_high": 0.6, "application": [{"id": "true_sharing"}],
              "causes": [{"id": "tlb", "lost": 0.3},
                         {"id": "false_sharing", "lost": 0.2, "kind": "passive"}]}
    found = profiles.parse_report(json.dumps(report).encode(), None)
    assert (found.top_cause, found.kind, found.faults) == ("tlb", "passive", ("true_sharing",))


def test_a_report_without_figures_is_read_and_a_broken_one_refused():
    report = {"allocator": {"name": "glibc"}, "verdict": "unknown", "lost": None, "lost_low": None,
              "lost_high": None, "causes": [{"id": "lock_wait", "lost": None}],
              "application": []}
    finding = profiles.parse_report(json.dumps(report).encode(), 1.0)
    assert (finding.lost, finding.top_cause) == (None, None)
    with pytest.raises(runner.RunFailed, match="malformed"):
        profiles.parse_report(b"{}", 1.0)


@pytest.mark.parametrize("group", [suite.GUILTY_WORKLOADS, suite.INNOCENT_WORKLOADS,
                                   suite.REAL_PROGRAMS])
def test_a_third_of_each_group_is_held_out(group):
    assert sum(each.held_out for each in group) == pytest.approx(len(group) / 3, abs=1)


def test_every_workload_is_in_the_suite():
    sources = {path.stem for path in (suite.ROOT / "tests/workloads").iterdir()
               if path.suffix in (".c", ".cpp", ".sh")}
    assert sources == {each.name for each in suite.GUILTY_WORKLOADS + suite.INNOCENT_WORKLOADS}
