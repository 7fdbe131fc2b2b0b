# SPDX-License-Identifier: GPL-2.0
"""Prepares an entry's inputs, and runs and times it under one allocator."""

import os
import signal
import subprocess
import sys
import threading
import time
from typing import Sequence

from suite import ALLOCATORS, INPUTS, PROGRAMS, ROOT, Entry

# Entries run for about a second, so one that takes this long has hung.
TIMEOUT_SECONDS = 60
# The caller's environment could tune or replace the allocator, so none of it is passed on.
BASE_ENV = {"PATH": "/usr/bin:/bin", "LC_ALL": "C"}


class RunFailed(Exception):
    """A command gave no measurement; the message says why."""


def run(argv: Sequence[str], env: dict[str, str], stdout: int = subprocess.DEVNULL) -> bytes:
    """Runs a command to its end, and returns its output if stdout is a pipe."""
    try:
        child = subprocess.Popen(argv, cwd=ROOT, env=env, stdin=subprocess.DEVNULL, stdout=stdout,
                                 stderr=subprocess.PIPE, process_group=0)
    except OSError as error:
        raise RunFailed(f"cannot run {argv[0]}: {error.strerror}") from error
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
    if child.returncode:
        last_line = errors.decode(errors="replace").strip().rpartition("\n")[2]
        raise RunFailed(f"{argv[0]} ended with status {child.returncode}: {last_line!r}")
    return output


def generate_inputs(entry: Entry) -> None:
    generator = ROOT / PROGRAMS / "generate.py"
    for path in (ROOT / arg for arg in entry.argv if arg.startswith(INPUTS)):
        if not path.exists() or path.stat().st_mtime < generator.stat().st_mtime:
            run([sys.executable, str(generator), str(path)], BASE_ENV)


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
