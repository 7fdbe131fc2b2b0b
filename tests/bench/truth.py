# SPDX-License-Identifier: GPL-2.0
"""Ground truth: times an entry under every allocator, and keeps the timings for next time."""

import functools
import hashlib
import json
import os
import random
import re
import subprocess
from pathlib import Path

from losses import MIN_ROUNDS, Round, still_to_time
from runner import BASE_ENV, RunFailed, environment, run, time_run
from suite import ALLOCATORS, ROOT, Entry

# Bounds the statistics' own time, which grows with the cube of the rounds.
MAX_ROUNDS = 60


@functools.cache
def digest(path: Path) -> str:
    """Of a file's bytes, or of all those in a directory."""
    if path.is_dir():
        content = "".join(child.name + digest(child) for child in sorted(path.iterdir())).encode()
    else:
        content = path.read_bytes()
    return hashlib.sha256(content).hexdigest()


def files_behind(entry: Entry) -> list[Path]:
    """The program, its libraries, whatever its arguments name, and the allocators."""
    # ldd fails on a script, which has no libraries.
    ldd = subprocess.run(["ldd", entry.argv[0]], cwd=ROOT, env=BASE_ENV, text=True,
                         capture_output=True, check=False)
    names = [*entry.argv, *entry.uses, *re.findall(r"=> (/\S+)", ldd.stdout),
             *filter(None, ALLOCATORS.values())]
    return [ROOT / name for name in names if "/" in name and (ROOT / name).exists()]


def machine() -> list:
    models = re.findall(r"^(?:model name|cpu family|model)\s*:.*",
                        Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return [sorted(set(models)), len(os.sched_getaffinity(0)), os.uname().release]


def cache_file(entry: Entry) -> Path:
    key = [entry.argv, BASE_ENV | entry.env, [digest(f) for f in files_behind(entry)], machine()]
    name = hashlib.sha256(json.dumps(key, sort_keys=True).encode()).hexdigest()[:16]
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return home / "memperf-bench" / f"{entry.name}-{name}.json"


def save_json(path: Path, value: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{os.getpid()}")
    draft.write_text(json.dumps(value))
    draft.replace(path)


def cached(entry: Entry) -> list[Round]:
    path = cache_file(entry)
    try:
        return json.loads(path.read_text())
    except FileNotFoundError:
        return []
    except ValueError as error:
        raise RunFailed(f"{path} is damaged ({error}): run with --refresh") from error


def time_round(entry: Entry, allocators: list[str]) -> Round:
    order = random.sample(allocators, len(allocators))
    return {name: time_run(entry.argv, environment(entry, name)) for name in order}


def out_of_budget(rounds: list[Round], seconds: float) -> bool:
    spent = sum(sum(each.values()) for each in rounds)
    return len(rounds) >= MIN_ROUNDS and (spent >= seconds or len(rounds) >= MAX_ROUNDS)


def measure(entry: Entry, budget_seconds: float, refresh: bool) -> list[Round]:
    """Adds rounds to the cached ones until every pair is settled or the budget is spent."""
    rounds = [] if refresh else cached(entry)
    path = cache_file(entry)
    warm = False
    while not out_of_budget(rounds, budget_seconds):
        allocators = still_to_time(rounds, list(ALLOCATORS))
        if not allocators:
            break
        if not warm:
            # The first run pays for reading the program and its input from disk.
            run(entry.argv, environment(entry, "glibc"))
            warm = True
        rounds.append(time_round(entry, allocators))
        save_json(path, rounds)
    return rounds
