# SPDX-License-Identifier: GPL-2.0
"""What the smaller benchmarks share: asking memperf, timing in rounds, and printing a figure."""

import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Callable, Hashable, Sequence, TypeVar

import profiles
from runner import BASE_ENV, RunFailed, run, time_run

Key = TypeVar("Key", bound=Hashable)
Command = tuple[Sequence[str], dict[str, str]]


def ask(*arguments: object) -> dict:
    command, *rest = map(str, arguments)
    return json.loads(run([profiles.MEMPERF, command, "--format", "json", *rest], BASE_ENV,
                          subprocess.PIPE))


def record(profile: Path, argv: Sequence[str], env: dict[str, str] = BASE_ENV) -> str:
    """Returns the command's output."""
    return run([*profiles.recorder(profile, "auto"), *argv], env | profiles.cache_home(),
               subprocess.PIPE).decode(errors="replace")


def build(source: str, scratch: Path) -> str:
    program = str(scratch / Path(source).stem)
    run(["gcc", "-O2", "-g", "-D_GNU_SOURCE", "-pthread", "-fno-builtin-malloc",
         "-fno-builtin-free", "-o", program, source], BASE_ENV)
    return program


def time_rounds(commands: dict[Key, Command], count: int) -> list[dict[Key, float]]:
    return [{key: time_run(*commands[key]) for key in random.sample(list(commands), len(commands))}
            for _ in range(count)]


def figure(label: str, measured: str, target: str, met: bool) -> bool:
    print(f"{label:56} {measured:>10}  {target:16} {'' if met else 'MISSED'}".rstrip(), flush=True)
    return met


def main(measure: Callable[[Path], list[bool]]) -> None:
    """Gives @measure a scratch directory. Exits with 1 if a run fails or a target is missed."""
    try:
        profiles.calibrate("auto")
        with tempfile.TemporaryDirectory() as scratch:
            sys.exit(not all(measure(Path(scratch))))
    except RunFailed as error:
        sys.exit(f"{Path(sys.argv[0]).name}: {error}")
