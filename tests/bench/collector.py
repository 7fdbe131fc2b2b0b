# SPDX-License-Identifier: GPL-2.0
"""Compares what memperf gc predicts with really changing three programs, under three collectors."""

import itertools
import os
import re
import statistics
import subprocess
import time
from pathlib import Path

import figures
import profiles
from runner import BASE_ENV, RunFailed, run
from suite import PROGRAMS, ROOT

COLLECTORS = ("Serial", "Parallel", "G1")
SHAPES = ("queue", "cache", "batches")
STEPS, EXTRA_BYTES = 20_000_000, 200
# Pauses vary by a third from run to run, so each is compared within a round.
ROUNDS = 5
HEAP = ["-Xms128m", "-Xmx128m", "-Xmn32m", "-XX:-UseAdaptiveSizePolicy", "-XX:+AlwaysPreTouch"]
LONG_LOG_BYTES = 10**9


def mutate(scratch: Path, collector: str, shape: str, extra: int) -> tuple[Path, int]:
    """The log, and the bytes allocated."""
    log = scratch / f"{extra}.log"
    output = run(["java", f"-XX:+Use{collector}GC", *HEAP, "-cp", str(scratch),
                  f"-Xlog:gc*,gc+age=trace:file={log}::filecount=0", "Mutator", shape, str(STEPS),
                  str(extra)], BASE_ENV, subprocess.PIPE)
    return log, int(output)


def errors(scratch: Path, collector: str, shape: str) -> tuple[float, float]:
    """Of the collections and of the pause time. The truth is read without memperf."""
    (before, few), (after, many) = (mutate(scratch, collector, shape, n) for n in (0, EXTRA_BYTES))
    said = figures.ask("gc", "--extra-bytes", many - few, before)["predicted"]
    pauses = re.findall(r"Pause (?:Young|Full) .*M\) ([\d.]+)ms", after.read_text())
    return (said["collections"] / len(pauses) - 1,
            1000 * said["gc_seconds"] / sum(map(float, pauses)) - 1)


def stream(log: Path) -> tuple[float, float]:
    """Seconds and megabytes for a gigabyte of this log, over and over."""
    text, start = log.read_bytes(), time.perf_counter()
    child = subprocess.Popen(["/usr/bin/time", "-f", "%M", ROOT / profiles.MEMPERF, "gc",
                              "--extra-bytes", "1T", "-o", os.devnull, "-"],
                             stdin=subprocess.PIPE, stderr=subprocess.PIPE)
    for _ in range(LONG_LOG_BYTES // len(text)):
        child.stdin.write(text)
    report = child.communicate()[1]
    if child.returncode:
        raise RunFailed(f"memperf gc failed: {report!r}")
    return time.perf_counter() - start, int(report) * 1024 / 1e6


def measure(scratch: Path) -> list[bool]:
    run(["javac", "-d", str(scratch), f"{PROGRAMS}/Mutator.java"], BASE_ENV)
    counts, times = [], []
    print(f"{'error of':20} {'collections':>11} {'pause time':>11}")
    for collector, shape in itertools.product(COLLECTORS, SHAPES):
        count, pause = map(statistics.median,
                           zip(*(errors(scratch, collector, shape) for _ in range(ROUNDS))))
        counts.append(abs(count))
        times.append(abs(pause))
        print(f"{collector:9} {shape:10} {count:+11.1%} {pause:+11.0%}", flush=True)
    seconds, megabytes = stream(scratch / "0.log")
    print(f"\na log of 1 GB takes {seconds:.0f} s and {megabytes:.0f} MB")
    return [
        figures.figure("collections, worst", f"{max(counts):.1%}", "within 5%",
                       max(counts) <= 0.05),
        figures.figure("pause time, worst", f"{max(times):.0%}", "within 25%", max(times) <= 0.25),
    ]


if __name__ == "__main__":
    figures.main(measure)
