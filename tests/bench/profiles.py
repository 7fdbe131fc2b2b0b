# SPDX-License-Identifier: GPL-2.0
"""Profiles an entry under one allocator, keeps the profiles, and asks memperf about them."""

import json
import random
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from runner import BASE_ENV, RunFailed, environment, run, time_run
from suite import ROOT, Entry
from truth import save_json

MEMPERF_RUN = "build/memperf-run"
MEMPERF = "build/memperf"
PROFILES = ROOT / "build/bench/profiles"
# Written last, so a directory without it holds an unfinished or failed attempt.
TIME_RATIOS = "time_ratios.json"
# A plain run beside every profile would add minutes, and one an entry gives a good median.
OVERHEAD_UNDER = "glibc"


@dataclass(frozen=True)
class Finding:
    """What memperf made of one run. A share that it did not measure is None."""
    allocator: str
    verdict: str
    lost: float | None
    low: float | None
    high: float | None
    top_cause: str | None
    # The profiled run's time over that of a plain run next to it, if there was one.
    time_ratio: float | None
    # Of the allocator's false sharing.
    kind: str | None = None
    # The ids of the program's own faults.
    faults: tuple[str, ...] = ()


def directory(entry: Entry, allocator: str) -> Path:
    return PROFILES / entry.name / allocator


def recorder(profile: Path, source: str) -> list[str]:
    return [MEMPERF_RUN, "-q", "--source", source, "-o", str(profile), "--"]


def calibrate(source: str) -> None:
    """The first run on a machine measures its baselines, which is no part of the overhead."""
    PROFILES.mkdir(parents=True, exist_ok=True)
    profile = PROFILES / "calibration.memperf"
    run([*recorder(profile, source), "true"], BASE_ENV | cache_home())
    profile.unlink()


def cache_home() -> dict[str, str]:
    """Where memperf may keep its calibration, since the runs have no HOME."""
    return {"XDG_CACHE_HOME": str(ROOT / "build/bench/cache")}


def record(entry: Entry, allocator: str, repeats: int, source: str) -> None:
    kept = directory(entry, allocator)
    if kept.exists():
        shutil.rmtree(kept)
    kept.mkdir(parents=True)
    env = environment(entry, allocator) | cache_home()
    ratios = []
    for repeat in range(repeats):
        profiled = (*recorder(kept / f"{repeat}.memperf", source), *entry.argv)
        if allocator != OVERHEAD_UNDER:
            run(profiled, env)
            ratios.append(None)
            continue
        seconds = {argv: time_run(argv, env) for argv in random.sample([profiled, entry.argv], 2)}
        ratios.append(seconds[profiled] / seconds[entry.argv])
    save_json(kept / TIME_RATIOS, ratios)


def parse_report(text: bytes, time_ratio: float | None) -> Finding:
    try:
        report = json.loads(text)
        causes = [cause["id"] for cause in report["causes"] if cause["lost"]]
        kinds = {cause["id"]: cause.get("kind") for cause in report["causes"]}
        faults = tuple(fault["id"] for fault in report["application"])
        return Finding(report["allocator"]["name"], report["verdict"], report["lost"],
                       report["lost_low"], report["lost_high"], causes[0] if causes else None,
                       time_ratio, kinds.get("false_sharing"), faults)
    except (ValueError, KeyError, TypeError) as error:
        raise RunFailed(f"memperf's report is malformed: {error!r}") from error


def findings(entry: Entry, allocator: str) -> list[Finding]:
    """Applies today's model to the kept profiles."""
    kept = directory(entry, allocator)
    if not (kept / TIME_RATIOS).exists():
        raise RunFailed("no profile is kept: its last run failed, or there was none")
    command = [MEMPERF, "report", "--format", "json"]
    return [parse_report(run([*command, str(kept / f"{repeat}.memperf")], BASE_ENV,
                             subprocess.PIPE), ratio)
            for repeat, ratio in enumerate(json.loads((kept / TIME_RATIOS).read_text()))]


def frees(profile: Path) -> int:
    report = run([MEMPERF, "report", "--format", "json", str(profile)], BASE_ENV, subprocess.PIPE)
    return json.loads(report)["operations"]["frees"]
