# SPDX-License-Identifier: GPL-2.0
"""What the accuracy benchmark runs, and what is known of each entry without memperf.

Paths are relative to the top of the repository, where every command runs.
"""

import shlex
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
WORKLOADS = "build/workloads"
INPUTS = "build/bench/inputs"
PROGRAMS = "tests/bench/programs"

# What to preload for each allocator; the names are those of memperf's reports.
ALLOCATORS = {
    "glibc": None,
    "jemalloc": "/usr/lib/x86_64-linux-gnu/libjemalloc.so.2",
    "tcmalloc": "/usr/lib/x86_64-linux-gnu/libtcmalloc_minimal.so.4",
    "mimalloc": "/usr/lib/x86_64-linux-gnu/libmimalloc.so.2",
}


@dataclass(frozen=True)
class Entry:
    name: str
    argv: tuple[str, ...]
    # The main cause of the loss under glibc, if known; two where either is a right answer.
    causes: tuple[str, ...] = ()
    # False where the loss is mainly locality, which the four management causes leave out.
    in_scope: bool = True
    env: dict[str, str] = field(default_factory=dict)
    # Files that it runs or reads and that argv does not name.
    uses: tuple[str, ...] = ()


def workload(name: str, *causes: str, **details) -> Entry:
    return Entry(name, (f"{WORKLOADS}/{name}",), causes, **details)


def program(name: str, command: str, *causes: str, **details) -> Entry:
    return Entry(name, tuple(shlex.split(f"/usr/bin/{command}")), causes, **details)


GUILTY_WORKLOADS = [
    workload("small_churn", "slow_calls"),
    workload("cxx_strings", "slow_calls"),
    workload("medium_churn", "slow_calls"),
    workload("big_buffers", "refaults"),
    workload("heap_sawtooth", "refaults"),
    workload("calloc_tables", "refaults"),
    workload("sparse_blocks", "syscalls"),
    workload("realloc_growth", "refaults"),
    workload("producer_consumer", "lock_wait", "slow_calls"),
    workload("arena_contention", "lock_wait", env={"MALLOC_ARENA_MAX": "1"}),
    workload("fork_join", "slow_calls"),
    workload("worker_joined", "slow_calls"),
    workload("worker_polled", "refaults"),
    workload("children_in_turn", "refaults", "slow_calls",
             uses=tuple(f"{WORKLOADS}/{child}"
                        for child in ("heap_sawtooth", "compute", "small_churn"))),
]

INNOCENT_WORKLOADS = [
    workload("own_mmap"),
    workload("own_mutex"),
    workload("first_touch_block"),
    workload("first_touch_objects"),
    workload("background_compute"),
    workload("background_sleep"),
    workload("many_threads"),
    workload("untouched_blocks"),
    workload("compute"),
    workload("random_frees"),
]

REAL_PROGRAMS = [
    program("jq", "jq -c '{id, tags: [.items[].tags[]], cents: (.items | map(.cents) | add)}' "
            f"{INPUTS}/orders.jsonl"),
    program("lua", f"lua5.4 {PROGRAMS}/trees.lua"),
    program("perl", f"perl {PROGRAMS}/words.pl {INPUTS}/short.txt", env={"PERL_HASH_SEED": "1"}),
    program("python", f"python3 {PROGRAMS}/orders.py {INPUTS}/orders.jsonl",
            env={"PYTHONHASHSEED": "1"}),
    program("python_malloc", f"python3 {PROGRAMS}/orders.py {INPUTS}/orders.jsonl",
            env={"PYTHONHASHSEED": "1", "PYTHONMALLOC": "malloc"}),
    program("sqlite", f"sqlite3 -init {PROGRAMS}/orders.sql :memory: .quit"),
    program("gawk", f"gawk -f {PROGRAMS}/words.awk {INPUTS}/short.txt"),
    program("xmllint", f"xmllint --repeat --noout {INPUTS}/catalogue.xml"),
    program("gxx", f"g++ -O1 -S -o - {PROGRAMS}/inventory.cpp"),
    # The rest run two threads or more.
    program("git_pack", f"git --git-dir {INPUTS}/history.git pack-objects --all --stdout "
            "--no-reuse-delta --threads=2", env={"GIT_CONFIG_NOSYSTEM": "1"}),
    program("xz", f"xz -T2 -1 -c {INPUTS}/short.txt"),
    program("zstd", f"zstd -T2 -4 -c {INPUTS}/long.txt"),
    program("sort", f"sort --parallel=2 -S 256M {INPUTS}/long.txt"),
    program("convert", f"convert-im6.q16 {INPUTS}/picture.ppm -flip -rotate 90 -resize 150% "
            "-flop -rotate 90 -flip -transpose -scale 50% ppm:-", env={"OMP_NUM_THREADS": "2"}),
]

SUITE = GUILTY_WORKLOADS + INNOCENT_WORKLOADS + REAL_PROGRAMS
