# SPDX-License-Identifier: GPL-2.0
"""What the accuracy benchmark runs, and what is known of each entry without memperf.

Paths are relative to the top of the repository, where every command runs.
"""

import shlex
from dataclasses import dataclass, field, replace
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
WORKLOADS = "build/workloads"
INPUTS = "build/bench/inputs"
# Emptied before each run, whose standard output goes there too.
OUTPUT = "build/bench/output"
PROGRAMS = "tests/bench/programs"

# What to preload for each allocator; the names are those of memperf's reports.
ALLOCATORS = {
    "glibc": None,
    "jemalloc": "/usr/lib/x86_64-linux-gnu/libjemalloc.so.2",
    "tcmalloc": "/usr/lib/x86_64-linux-gnu/libtcmalloc_minimal.so.4",
    "mimalloc": "/usr/lib/x86_64-linux-gnu/libmimalloc.so.2",
}
GLIBC = ("glibc",)
SHARING_FAULTS = ("true_sharing", "false_sharing")


@dataclass(frozen=True)
class Entry:
    name: str
    argv: tuple[str, ...]
    # The main cause of the loss, if known; two where either is a right answer.
    causes: tuple[str, ...] = ()
    # The allocators for which that is known: another may be slowed too, for some other reason.
    under: tuple[str, ...] = tuple(ALLOCATORS)
    # Where the cause is false sharing: "active" or "passive".
    kind: str | None = None
    # Which of SHARING_FAULTS the program itself has, under any allocator. None if not known.
    faults: tuple[str, ...] | None = None
    # Profiled several times, to see whether the verdicts agree.
    repeated: bool = False
    env: dict[str, str] = field(default_factory=dict)
    # Files that it runs or reads and that argv does not name.
    uses: tuple[str, ...] = ()
    # A run has succeeded if it ends with this status, and a file in OUTPUT matches this pattern.
    status: int = 0
    expect: bytes = b""
    # In the corpus: the Debian package of the program.
    package: str | None = None
    # Whether it works on several threads or processes at once.
    threaded: bool = False


def workload(name: str, *causes: str, **details) -> Entry:
    return Entry(name, (f"{WORKLOADS}/{name}",), causes, **details)


def program(name: str, command: str, *causes: str, **details) -> Entry:
    return Entry(name, tuple(shlex.split(f"/usr/bin/{command}")), causes, **details)


GUILTY_WORKLOADS = [
    workload("small_churn", "slow_calls", repeated=True),
    workload("cxx_strings", "slow_calls"),
    workload("medium_churn", "slow_calls"),
    workload("big_buffers", "refaults", under=GLIBC),
    workload("heap_sawtooth", "refaults", under=GLIBC),
    workload("calloc_tables", "refaults", under=GLIBC),
    workload("sparse_blocks", "syscalls", under=GLIBC),
    workload("realloc_growth", "refaults", under=GLIBC),
    workload("trimmed_cache", "syscalls", under=GLIBC),
    workload("pinned_frames", "refaults", under=GLIBC),
    workload("append_by_one"),
    workload("packet_buffers"),
    workload("producer_consumer", "lock_wait", "slow_calls"),
    workload("arena_contention", "lock_wait", under=GLIBC, env={"MALLOC_ARENA_MAX": "1"}),
    workload("fork_join", "slow_calls"),
    workload("worker_joined", "slow_calls"),
    workload("worker_polled", "refaults", under=GLIBC),
    workload("children_in_turn", "refaults", "slow_calls",
             uses=tuple(f"{WORKLOADS}/{child}"
                        for child in ("heap_sawtooth", "compute", "small_churn"))),
    # These hardly call the allocator: what it costs them is where it puts things.
    workload("fresh_counters", "false_sharing", kind="active", faults=()),
    workload("recycled_counters", "false_sharing", kind="passive", faults=(), repeated=True),
    workload("page_headers", "cache_conflict"),
    workload("matrix_columns", "cache_conflict"),
    workload("matrix_product", "cache_conflict"),
    workload("aged_list", "cache_locality"),
    workload("aged_array", "cache_locality"),
    workload("hot_and_cold", "cache_locality", under=GLIBC),
    workload("cxx_order_book", "cache_locality"),
    workload("cxx_map_churn"),
    workload("sparse_sessions", "tlb", under=GLIBC),
    workload("document_tree", "tlb", under=GLIBC),
]

INNOCENT_WORKLOADS = [
    workload("own_mmap"),
    workload("own_mutex", repeated=True),
    workload("first_touch_block"),
    workload("first_touch_objects"),
    workload("background_compute"),
    workload("background_sleep"),
    workload("many_threads"),
    workload("untouched_blocks"),
    workload("compute"),
    workload("random_frees"),
    workload("one_counter", faults=("true_sharing",)),
    workload("counter_array", faults=("false_sharing",)),
    workload("global_counters", faults=("false_sharing",)),
    workload("read_only_line", faults=()),
    workload("own_alignment"),
    workload("shuffled_list"),
    workload("shuffled_aged_list", repeated=True),
    workload("big_table"),
]

SHORT_TEXT = f"{INPUTS}/text-110000.txt"
LONG_TEXT = f"{INPUTS}/text-900000.txt"
ORDERS = f"{INPUTS}/orders-22000.jsonl"
CATALOGUE = f"{INPUTS}/catalogue-3200.xml"
PICTURE = f"{INPUTS}/picture-1600.ppm"
HISTORY = f"{INPUTS}/history-550.git"

REAL_PROGRAMS = [
    program("jq", "jq -c '{id, tags: [.items[].tags[]], cents: (.items | map(.cents) | add)}' "
            + ORDERS),
    program("lua", f"lua5.4 {PROGRAMS}/trees.lua"),
    program("perl", f"perl {PROGRAMS}/words.pl {SHORT_TEXT}", env={"PERL_HASH_SEED": "1"}),
    program("python", f"python3 {PROGRAMS}/orders.py {ORDERS}",
            env={"PYTHONHASHSEED": "1"}),
    program("python_malloc", f"python3 {PROGRAMS}/orders.py {ORDERS}",
            env={"PYTHONHASHSEED": "1", "PYTHONMALLOC": "malloc"}),
    program("sqlite", f"sqlite3 -init {PROGRAMS}/orders.sql :memory: .quit"),
    program("gawk", f"gawk -f {PROGRAMS}/words.awk {SHORT_TEXT}"),
    program("xmllint", f"xmllint --repeat --noout {CATALOGUE}", repeated=True),
    program("gxx", f"g++ -O1 -S -o - {PROGRAMS}/inventory.cpp"),
    # These three keep a heap for long, and churn it.
    program("lua_world", f"lua5.4 {PROGRAMS}/world.lua", repeated=True),
    program("perl_cache", f"perl {PROGRAMS}/cache.pl", env={"PERL_HASH_SEED": "1"}),
    program("python_ledger", f"python3 {PROGRAMS}/ledger.py",
            env={"PYTHONHASHSEED": "1", "PYTHONMALLOC": "malloc"}),
    # The rest run two threads or processes, or more.
    Entry("nghttpd", (f"{PROGRAMS}/serve.sh", f"{PROGRAMS}/page.html"),
          uses=("/usr/sbin/nghttpd", "/usr/bin/h2load")),
    program("git_pack", f"git --git-dir {HISTORY} pack-objects --all --stdout "
            "--no-reuse-delta --threads=2", env={"GIT_CONFIG_NOSYSTEM": "1"}),
    program("xz", f"xz -T2 -1 -c {SHORT_TEXT}"),
    program("zstd", f"zstd -T2 -4 -c {LONG_TEXT}"),
    program("sort", f"sort --parallel=2 -S 256M {LONG_TEXT}"),
    program("convert", f"convert-im6.q16 {PICTURE} -flip -rotate 90 -resize 150% "
            "-flop -rotate 90 -flip -transpose -scale 50% ppm:-", env={"OMP_NUM_THREADS": "2"}),
]

THREADED = """
    packet_buffers producer_consumer arena_contention fork_join worker_joined worker_polled
    fresh_counters recycled_counters own_mutex background_compute background_sleep many_threads
    one_counter counter_array global_counters read_only_line nghttpd git_pack xz zstd sort
    convert""".split()

SUITE = [replace(entry, threaded=entry.name in THREADED)
         for entry in GUILTY_WORKLOADS + INNOCENT_WORKLOADS + REAL_PROGRAMS]
