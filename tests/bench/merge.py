# SPDX-License-Identifier: GPL-2.0
"""Times the merging of 1,000 profiles: copies of five runs each of a few programs."""

import itertools
import os
import shutil
import subprocess
import time
from pathlib import Path

import figures
import profiles
from runner import RunFailed, environment, generate_inputs
from suite import ROOT, SUITE

NR_PROFILES = 1000
NR_RUNS = 5
# A small profile; one with many accesses; and one with deep C++ stacks and three processes.
ENTRIES = ("heap_sawtooth", "lua_world", "gxx")


def merge(paths: list[Path]) -> tuple[float, float]:
    """Seconds and megabytes."""
    start = time.perf_counter()
    child = subprocess.Popen([ROOT / profiles.MEMPERF, "report", *paths], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise RunFailed("memperf report failed")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def measure(scratch: Path) -> list[bool]:
    met = []
    for entry in (entry for entry in SUITE if entry.name in ENTRIES):
        generate_inputs(entry)
        paths = [scratch / f"{number}.memperf" for number in range(NR_PROFILES)]
        for path in paths[:NR_RUNS]:
            figures.record(path, entry.argv, environment(entry, "glibc"))
        for path, original in zip(paths[NR_RUNS:], itertools.cycle(paths[:NR_RUNS])):
            shutil.copy(original, path)
        seconds, megabytes = merge(paths)
        label = f"{entry.name}, {paths[0].stat().st_size / 1e3:.0f} kB each"
        met += [figures.figure(label, f"{seconds:.1f} s", "under 10 s", seconds < 10),
                figures.figure("", f"{megabytes:.0f} MB", "under 200 MB", megabytes < 200)]
    return met


if __name__ == "__main__":
    figures.main(measure)
