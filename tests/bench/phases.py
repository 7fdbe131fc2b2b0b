# SPDX-License-Identifier: GPL-2.0
"""Finds the phases of programs whose phases are known, and times memperf trace on a long run."""

import bisect
import contextlib
import sqlite3
from pathlib import Path

import figures
import profiles
from runner import BASE_ENV, environment, time_run
from suite import SUITE

REPEATS = 3
PLANS = [
    "compute:600 refault:300 compute:600",
    "churn:500 refault:500 churn:500 compute:500",
    "refault:400 sleep:400 churn:400",
    "compute:500 parallel:500 compute:500 churn:200",
    "compute:3000 churn:150 compute:1000",
]
STEADY = ("small_churn", "cxx_strings", "medium_churn", "big_buffers", "heap_sawtooth", "compute",
          "own_mutex", "fresh_counters", "producer_consumer", "own_mmap")
OPERATIONS = [
    "trace", "trace --format csv --step 0.5 --smooth 60", "trace --explain lost",
    "trace --step 0.5 --explain faults", "trace --derive idle=resident_bytes-live_bytes",
    "trace --sql SELECT(max(calls))FROM(thread_series)GROUP/**/BY(tid)", "diff {0}",
]
# The recorder's bounds, which an hour's run of many threads reaches.
HOUR_INTERVALS, HOUR_THREADS = 511, 78


def boundary_errors(program: str, plan: str, profile: Path) -> tuple[list[int], int]:
    """In intervals, for each true boundary; and how many too many were found."""
    true = [float(line) for line in figures.record(profile, [program, *plan.split()]).split()][:-1]
    trace = figures.ask("trace", profile)
    ends = trace["series"]["end_seconds"]
    found = [bisect.bisect_left(ends, phase["end_seconds"]) + 1 for phase in trace["phases"]][:-1]
    # A boundary falls inside an interval, either end of which is right.
    errors = [min((min(abs(place - inside), abs(place - inside - 1)) for place in found),
                  default=len(ends)) for inside in (bisect.bisect_left(ends, t) for t in true)]
    return errors, max(0, len(found) - len(true))


def stretch_to_an_hour(profile: Path) -> None:
    """Repeats its timeline and its main thread up to the bounds, so no hour need be waited."""
    with contextlib.closing(sqlite3.connect(profile)) as db, db:
        intervals, slices, threads = (db.execute(f"SELECT * FROM {table}").fetchall()
                                      for table in ("intervals", "slices", "threads"))
        length = 3600 * 10**9 // HOUR_INTERVALS
        scale = length // intervals[1][1] * 2
        stretched = {
            "threads": [(len(threads) + n, *threads[0][1:]) for n in range(HOUR_THREADS - 1)],
            "intervals": [(n, (n + 1) * length, *intervals[n % len(intervals)][2:])
                          for n in range(HOUR_INTERVALS)],
            "slices": [(n, n // HOUR_THREADS, n % HOUR_THREADS,
                        *(scale * x for x in slices[n // HOUR_THREADS % len(slices)][3:]))
                       for n in range(HOUR_INTERVALS * HOUR_THREADS)],
        }
        db.executescript("DELETE FROM intervals; DELETE FROM slices")
        db.execute("UPDATE run SET wall_ns = ?", (length * HOUR_INTERVALS,))
        for table, rows in stretched.items():
            db.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)


def measure(scratch: Path) -> list[bool]:
    program, profile = figures.build("tests/e2e/programs/phased.c", scratch), scratch / "profile"
    errors, nr_extra, unsteady = [], 0, []
    for plan in PLANS * REPEATS:
        some, extra = boundary_errors(program, plan, profile)
        errors, nr_extra = errors + some, nr_extra + extra
        print(f"{plan:48} off by {some}, {extra} too many", flush=True)
    for entry in [entry for entry in SUITE if entry.name in STEADY] * REPEATS:
        figures.record(profile, entry.argv, environment(entry, "glibc"))
        if len(figures.ask("trace", profile)["phases"]) > 1:
            unsteady.append(entry.name)
    figures.record(profile, [program, *PLANS[1].split()])
    stretch_to_an_hour(profile)
    slowest = max(time_run([profiles.MEMPERF, *each.format(profile).split(), str(profile)],
                           BASE_ENV)
                  for each in OPERATIONS)
    near = sum(error <= 2 for error in errors)
    print(*unsteady)
    return [
        figures.figure("boundaries found within two intervals", f"{near} of {len(errors)}", "all",
                       near == len(errors)),
        figures.figure("boundaries found that are none", str(nr_extra), "none", not nr_extra),
        figures.figure("steady runs cut into phases", f"{len(unsteady)} of {len(STEADY) * REPEATS}",
                       "none", not unsteady),
        figures.figure("slowest operation on an hour's profile", f"{slowest:.2f} s", "under 1 s",
                       slowest < 1),
    ]


if __name__ == "__main__":
    figures.main(measure)
