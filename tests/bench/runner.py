# SPDX-License-Identifier: GPL-2.0
"""Prepares an entry's inputs, and runs and times it under one allocator."""

import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from typing import IO, NamedTuple, Sequence

from suite import ALLOCATORS, INPUTS, OUTPUT, ROOT, Entry

# Entries run for about a second, so one that takes this long has hung.
TIMEOUT_SECONDS = 60
PACED = "build/bench/paced"
# The caller's environment could tune or replace the allocator, so none of it is passed on.
BASE_ENV = {"PATH": "/usr/bin:/bin", "LC_ALL": "C"}


class RunFailed(Exception):
    """A command gave no measurement; the message says why."""


class Usage(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    # Of the largest process.
    peak_resident_bytes: int
    # How fast its CPUs ran a fixed loop meanwhile, in a unit of the machine's own.
    pace: float


def run(argv: Sequence[str], env: dict[str, str], stdout: int | IO = subprocess.DEVNULL,
        status: int = 0, wrapper: Sequence[str] = ()) -> bytes:
    """Runs a command to its end, and returns its output if stdout is a pipe."""
    try:
        child = subprocess.Popen([*wrapper, *argv], cwd=ROOT, env=env, stdin=subprocess.DEVNULL,
                                 stdout=stdout, stderr=subprocess.PIPE, process_group=0)
    except OSError as error:
        raise RunFailed(f"cannot run {error.filename}: {error.strerror}") from error
    # Not communicate(timeout=...): that polls for the child's end, which would blur its time.
    watchdog = threading.Timer(TIMEOUT_SECONDS, os.killpg, (child.pid, signal.SIGKILL))
    watchdog.start()
    with child:
        try:
            output, errors = child.communicate()
        finally:
            watchdog.cancel()
            if child.returncode is None:
                os.killpg(child.pid, signal.SIGKILL)
    if child.returncode == -signal.SIGKILL:
        raise RunFailed(f"{argv[0]} was killed, as is any run of over {TIMEOUT_SECONDS} s")
    if child.returncode != status:
        last_line = errors.decode(errors="replace").strip().rpartition("\n")[2]
        raise RunFailed(f"{argv[0]} ended with status {child.returncode}: {last_line!r}")
    return output


def inputs(entry: Entry) -> list[str]:
    return re.findall(rf"{INPUTS}/[\w.-]+", " ".join(entry.argv))


def generate_inputs(entry: Entry) -> None:
    generators = ROOT / "tests/bench/inputs"
    changed = max(path.stat().st_mtime for path in generators.glob("*.py"))
    for path in (ROOT / name for name in inputs(entry)):
        if not path.exists() or path.stat().st_mtime < changed:
            run([sys.executable, str(generators / "generate.py"), str(path)], BASE_ENV)


def environment(entry: Entry, allocator: str) -> dict[str, str]:
    library = ALLOCATORS[allocator]
    if not library:
        return BASE_ENV | entry.env
    # The loader only warns of a missing preload, and glibc would be timed under another name.
    if not os.path.exists(library):
        raise RunFailed(f"{library} is missing: install those in tests/bench/packages")
    return BASE_ENV | entry.env | {"LD_PRELOAD": library}


def time_run(argv: Sequence[str], env: dict[str, str]) -> float:
    """Wall seconds."""
    start = time.perf_counter()
    run(argv, env)
    return time.perf_counter() - start


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_checked(entry: Entry, wrapper: Sequence[str], env: dict[str, str]) -> tuple[float, float]:
    """Runs the entry behind a wrapper, and checks its result. Returns wall and CPU seconds."""
    output = ROOT / OUTPUT
    if output.exists():
        shutil.rmtree(output)
    output.mkdir(parents=True)
    with (output / "stdout").open("wb") as stdout:
        cpu, start = children_cpu_seconds(), time.perf_counter()
        run(entry.argv, env, stdout, entry.status, wrapper)
        seconds = time.perf_counter() - start, children_cpu_seconds() - cpu
    if not any(re.search(entry.expect, path.read_bytes())
               for path in output.rglob("*") if path.is_file()):
        raise RunFailed(f"{entry.argv[0]} wrote nothing that matches {entry.expect!r}")
    return seconds


def measure_run(entry: Entry, allocator: str) -> Usage:
    # A child's peak starts at its parent's, so the parent is not this large process.
    with tempfile.NamedTemporaryFile("r") as figures:
        settings = [f"{name}={value}" for name, value in environment(entry, allocator).items()]
        # On one CPU, it is known whose pace matters.
        pinned = [] if entry.threaded else ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
        seconds = run_checked(entry, [*pinned, PACED, figures.name, "env", *settings], BASE_ENV)
        peak_bytes, pace = figures.read().split()
        return Usage(*seconds, int(peak_bytes), float(pace))
