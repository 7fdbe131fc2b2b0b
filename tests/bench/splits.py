# SPDX-License-Identifier: GPL-2.0
"""Truth by part: where `memperf verify` finds the time that a loser spends and the winner not."""

import json
import subprocess
from pathlib import Path

import storage
from profiles import MEMPERF
from runner import BASE_ENV, RunFailed, run
from suite import ALLOCATORS, OUTPUT, Entry

# Two or three sampled runs of each side.
BUDGET_SECONDS = 7
# verify runs the command many times, and takes only status 0 for success.
AFRESH = f'rm -rf {OUTPUT} && mkdir -p {OUTPUT} && {{ "$@" >{OUTPUT}/stdout; [ $? = "$0" ]; }}'


def split_file(entry: Entry, loser: str) -> Path:
    return storage.directory(entry) / f"split-{loser}.json"


def measure(entry: Entry, loser: str, winner: str) -> None:
    """Does nothing if the loser has a split already."""
    if split_file(entry, loser).exists():
        return
    before, after = (f"LD_PRELOAD={ALLOCATORS[name] or ''}" for name in (loser, winner))
    report = run([MEMPERF, "verify", "--format", "json", "--budget", str(BUDGET_SECONDS),
                  "--against", after, "--", "env", before, "sh", "-c", AFRESH, str(entry.status),
                  *entry.argv], BASE_ENV | entry.env, subprocess.PIPE)
    storage.save_json(split_file(entry, loser), {"winner": winner, **json.loads(report)})


def lost_in_program(entry: Entry, loser: str) -> float | None:
    """The share of its CPU time that the winner saves in the program's own code, if known."""
    path = split_file(entry, loser)
    try:
        split = json.loads(path.read_text())["split"]
        saved = (split["program"] or {}).get("saved_seconds")
        return None if saved is None else saved / split["cpu"]["seconds_before"]
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError) as error:
        raise RunFailed(f"{path} is damaged ({error!r}): run with --refresh") from error
