# SPDX-License-Identifier: GPL-2.0
"""
Runs test targets of make two at a time, goes on after a failure, and sums up their results.

    run.py TARGET... [--then TARGET...]...

Targets start in the order given, and those after a --then wait for all before it. Each one's
output is kept in build/logs/TARGET.log, and is printed if it fails.
"""

import collections
import concurrent.futures
import itertools
import re
import subprocess
import sys
import time
from pathlib import Path

LOGS = Path("build/logs")
# A guest keeps about one core busy, and the suite is sized for two.
AT_ONCE = 2

PYTEST_SUMMARY = re.compile(r"^[= ]*(\d+ \w+(?:, \d+ \w+)*) in [\d.]+s", re.M)
PYTEST_WORDS = {"passed": "passed", "failed": "failed", "error": "failed", "errors": "failed",
                "skipped": "skipped"}
CMOCKA_SUMMARY = re.compile(r"^\[  (PASSED|FAILED|SKIPPED) +\] (?:\w+: )?(\d+) test\(s\)", re.M)


def count_results(log, status):
    counts = collections.Counter()
    for summary in PYTEST_SUMMARY.findall(log):
        for number, word in map(str.split, summary.split(", ")):
            if word in PYTEST_WORDS:
                counts[PYTEST_WORDS[word]] += int(number)
    for word, number in CMOCKA_SUMMARY.findall(log):
        counts[word.lower()] += int(number)
    # A build error or a crash leaves no summary, and a target without one is a single test.
    if status and not counts["failed"]:
        counts["failed"] = 1
    return counts or collections.Counter(passed=1)


def describe(counts):
    return ", ".join(f"{counts[word]} {word}" for word in ("passed", "failed", "skipped"))


def run(target):
    path, start = LOGS / f"{target}.log", time.monotonic()
    sys.stdout.write(f"{target}: started\n")
    with path.open("w") as output:
        status = subprocess.call(["make", "-s", "-k", target], stdin=subprocess.DEVNULL,
                                 stdout=output, stderr=subprocess.STDOUT)
    log = path.read_text(errors="replace")
    counts = count_results(log, status)
    line = f"{target:24}{time.monotonic() - start:5.0f} s  {describe(counts)}"
    skips = "".join(re.findall(r"^(?:SKIPPED |\[  SKIPPED \] [a-z]).*\n", log, re.M))
    sys.stdout.write(f"{log if counts['failed'] else skips}{line}\n")
    return line, counts


def main(arguments):
    sys.stdout.reconfigure(line_buffering=True, errors="replace")
    LOGS.mkdir(parents=True, exist_ok=True)
    start, results = time.monotonic(), []
    with concurrent.futures.ThreadPoolExecutor(AT_ONCE) as pool:
        for is_barrier, targets in itertools.groupby(arguments, "--then".__eq__):
            if not is_barrier:
                results += pool.map(run, targets)
    total = sum((counts for _, counts in results), collections.Counter())
    print("", *(line for line, _ in results), f"{'in all':24}{time.monotonic() - start:5.0f} s",
          describe(total), sep="\n")
    return bool(total["failed"])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]) if sys.argv[1:] else __doc__)
