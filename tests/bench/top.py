# SPDX-License-Identifier: GPL-2.0
"""Measures the share of one CPU that memperf top takes to watch 500 tasks.

Exits 1 if a run fails or the target is missed.
"""

import contextlib
import fcntl
import os
import signal
import struct
import subprocess
import termios
import time
from pathlib import Path
from typing import Iterator

import figures
import profiles
from runner import BASE_ENV, RunFailed
from suite import ROOT

NR_TASKS = 500
REFRESHES = 7
TARGET = 0.02
# As many as the hardware events, and opened and read by the same code.
EVENTS = ["-e", "page-faults,minor-faults,major-faults,task-clock,cpu-clock"]
# The scene of watched.c, and the options. The processes all change between refreshes.
CASES = {
    "processes": ("crowds", []),
    "processes, five events": ("crowds", EVENTS),
    "processes, five events, JSON": ("crowds", [*EVENTS, "--format", "json"]),
    "their threads, five events": ("crowds", [*EVENTS, "-H"]),
    "one process's threads, five events": ("sleeps", [*EVENTS, "-H"]),
}


@contextlib.contextmanager
def tasks(program: Path, scene: str) -> Iterator[None]:
    number = NR_TASKS - (scene == "sleeps")
    with subprocess.Popen([program, scene, str(number)], stdout=subprocess.PIPE,
                          process_group=0) as process:
        try:
            if not process.stdout or not process.stdout.readline():
                raise RunFailed(f"cannot start {NR_TASKS} tasks")
            yield
        finally:
            os.killpg(process.pid, signal.SIGKILL)


def cpu_share(options: list[str]) -> float:
    """Of a whole run in a terminal of 120 by 50, starting and ending included."""
    outer, inner = os.openpty()
    fcntl.ioctl(inner, termios.TIOCSWINSZ, struct.pack("4H", 50, 120, 0, 0))
    start, shown = time.perf_counter(), b""
    top = subprocess.Popen([ROOT / "build/memperf", "top", *options], stdin=inner, stdout=inner,
                           stderr=inner, env=BASE_ENV | profiles.cache_home() | {"TERM": "xterm"})
    os.close(inner)
    with contextlib.suppress(OSError):
        while chunk := os.read(outer, 1 << 16):
            shown += chunk
    os.close(outer)
    _, status, usage = os.wait4(top.pid, 0)
    if status or not (b"%d " % NR_TASKS in shown[:1000] or shown.count(b'"pid"') >= NR_TASKS):
        raise RunFailed(f"memperf top did not show {NR_TASKS} tasks: {shown[-200:]!r}")
    return (usage.ru_utime + usage.ru_stime) / (time.perf_counter() - start)


def measure(scratch: Path) -> list[bool]:
    program = Path(figures.build("tests/e2e/programs/watched.c", scratch))
    met = []
    for index, (label, (scene, options)) in enumerate(CASES.items()):
        # A name for each case: the last one's tasks are listed until init has reaped them.
        program = program.rename(scratch / f"crowd{os.getpid()}-{index}")
        with tasks(program, scene):
            share = cpu_share(["-n", str(REFRESHES), "-C", program.name, *options])
        met.append(figures.figure(label, f"{share:.2%}", f"under {TARGET:.0%}", share < TARGET))
    return met


if __name__ == "__main__":
    figures.main(measure)
