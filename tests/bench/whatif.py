# SPDX-License-Identifier: GPL-2.0
"""Compares what memperf whatif expects of ten changes with really making them."""

import statistics
from pathlib import Path

import figures
from runner import environment
from suite import PROGRAMS, Entry

ROUNDS = 9
KIB, MIB = 1 << 10, 1 << 20
FIXED = {"GLIBC_TUNABLES": "glibc.malloc.mmap_threshold=131072"}
# The allocator and its settings, the requests and their buffers' size, and the change.
CHANGES = [
    ("glibc", {}, 4_000_000, 96, (8, 48)),
    ("glibc", {}, 1_000_000, 96, (4, 4 * KIB)),
    ("glibc", {}, 50_000, 512, (1, 256 * KIB)),
    ("glibc", FIXED, 2_000, 512, (1, 256 * KIB)),
    ("glibc", {}, 10, 2 * MIB, (1, 40 * MIB)),
    ("jemalloc", {}, 30, 2 * MIB, (1, 12 * MIB)),
    ("tcmalloc", {}, 4_000_000, 96, (8, 200)),
    ("glibc", {}, 8_000_000, 400, None),
    ("glibc", {}, 20_000, 32 * KIB, None),
    ("glibc", {}, 12, 40 * MIB, None),
]


def measure(scratch: Path) -> list[bool]:
    program, profile = figures.build(f"{PROGRAMS}/changes.c", scratch), scratch / "profile"
    errors, nr_inside = [], 0
    print(f"{'':44} {'predicted, ms':>22} {'true':>6} {'error':>6}")
    for allocator, settings, requests, size, added in CHANGES:
        argv = [program, str(requests), str(size)]
        env = environment(Entry("changes", (), env=settings), allocator)
        figures.record(profile, argv, env)
        options = ["--add", added[0], "--size", added[1]] if added else ["--remove"]
        said = figures.ask("whatif", "--site", "new_buffer", *options, profile)
        mid, low, high = (1000 * said[f"change_seconds{end}"] for end in ("", "_low", "_high"))
        changed = [*argv, *map(str, added or ["remove"])]
        rounds = figures.time_rounds({"before": (argv, env), "after": (changed, env)}, ROUNDS)
        true = 1000 * statistics.median(each["after"] - each["before"] for each in rounds)
        errors.append(abs(mid / true - 1))
        nr_inside += low <= true <= high
        change = f"add {added[0]} of {added[1]} B" if added else f"remove those of {size} B"
        print(f"{allocator + ', fixed' * bool(settings):14} {change:29} "
              f"{f'{mid:.0f} ({low:.0f} to {high:.0f})':>22} {true:6.0f} {mid / true - 1:+6.0%}",
              flush=True)
    median = statistics.median(errors)
    print(f"\nthe truth is inside the range in {nr_inside} of {len(CHANGES)}")
    return [figures.figure("median error", f"{median:.0%}", "at most 25%", median <= 0.25)]


if __name__ == "__main__":
    figures.main(measure)
