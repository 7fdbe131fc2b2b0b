# SPDX-License-Identifier: GPL-2.0
"""Where an entry's measurements are kept: outside the repository, under a key of all they rest on.

Nothing is ever updated in place, so a benchmark may be stopped at any moment.
"""

import functools
import hashlib
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

from runner import BASE_ENV, inputs
from suite import ALLOCATORS, OUTPUT, ROOT, Entry


@functools.cache
def digest(path: Path) -> str:
    """Of a file's bytes, or of all those in a directory."""
    if path.is_dir():
        content = "".join(child.name + digest(child) for child in sorted(path.iterdir())).encode()
    else:
        content = path.read_bytes()
    return hashlib.sha256(content).hexdigest()


def short_digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


@functools.cache
def output_of(*argv: str) -> str:
    """Empty if the command fails, as ldd does on a script."""
    return subprocess.run(argv, cwd=ROOT, env=BASE_ENV, text=True, capture_output=True,
                          check=False).stdout


def files_behind(entry: Entry) -> list[Path]:
    """The program, its libraries, whatever its arguments name, and the allocators."""
    libraries = re.findall(r"=> (/\S+)", output_of("ldd", entry.argv[0]))
    names = [*entry.argv, *inputs(entry), *entry.uses, *libraries,
             *filter(None, ALLOCATORS.values())]
    return [ROOT / name for name in names
            if re.fullmatch(r"/?[\w.+-]+(/[\w.+-]+)+", name)
            and not name.startswith((OUTPUT, "/dev/")) and (ROOT / name).exists()]


@functools.cache
def machine() -> list:
    models = re.findall(r"^(?:model name|cpu family|model)\s*:.*",
                        Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return [sorted(set(models)), len(os.sched_getaffinity(0)), os.uname().release]


def directory(entry: Entry) -> Path:
    # The package's version stands for the helpers and data that the program finds by itself.
    version = entry.package and output_of("dpkg-query", "--show", entry.package)
    key = short_digest([entry.argv, BASE_ENV | entry.env, version, machine(),
                        [digest(path) for path in files_behind(entry)]])
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return home / "memperf-bench" / f"{entry.name}-{key}"


def forget(entry: Entry) -> None:
    if directory(entry).exists():
        shutil.rmtree(directory(entry))


def save_json(path: Path, value: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{os.getpid()}")
    draft.write_text(json.dumps(value))
    draft.replace(path)
