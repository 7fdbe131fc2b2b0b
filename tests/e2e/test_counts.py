# SPDX-License-Identifier: GPL-2.0
"""Every call is counted once, under the right type, whichever allocator serves it."""

import collections
import re

import pytest

from harness import AGENT, ALLOCATORS, execute, preloading, succeed

KINDS = ["malloc", "calloc", "realloc", "aligned", "new", "free", "delete", "upkeep"]
LIMITS = [2 ** n for n in (4, 5, 6, 7, 8, 9, 10, 12, 14, 16, 18, 20, 22, 25)]
REPEATS = 50

# Scripts for programs/calls.c, from each interface's manual, by the kinds that they should count.
# A block starts with 192 bytes; "S" and "2H" make it 768.
ALLOCATING = {
    ("malloc", "free(p)"): "malloc(s)",
    ("calloc", "free(p)"): "calloc(2h)",
    ("aligned", "free(p)"): "aligned_alloc(as) memalign(as) valloc(s) posix_memalign(oas)",
    ("malloc", "__libc_free(p)"): "__libc_malloc(s)",
    ("calloc", "__libc_free(p)"): "__libc_calloc(2h)",
    ("aligned", "__libc_free(p)"): "__libc_memalign(as) __libc_valloc(s) __libc_pvalloc(s) "
                                   "pvalloc(s)",
    ("malloc", "dallocx(p0)"): "mallocx(s0)",
    ("calloc", "sdallocx(ps0)"): "mallocx(sz)",
    ("malloc", "tc_free(p)"): "tc_malloc(s) tc_malloc_skip_new_handler(s)",
    ("calloc", "tc_free_sized(ps)"): "tc_calloc(2h)",
    ("aligned", "tc_cfree(p)"): "tc_memalign(as) tc_valloc(s) tc_pvalloc(s) tc_posix_memalign(oas)",
    ("malloc", "mi_free(p)"): "mi_malloc(s) mi_malloc_small(s) mi_mallocn(2h) mi_strdup(t) "
    "mi_mbsdup(t) mi_strndup(tS) mi_heap_malloc(ms) mi_heap_malloc_small(ms) mi_heap_mallocn(m2h) "
    "mi_heap_strdup(mt) mi_heap_strndup(mtS)",
    ("calloc", "mi_free_size(ps)"): "mi_calloc(2h) mi_calloc_aligned(2ha) "
    "mi_calloc_aligned_at(2ha0) mi_zalloc(s) mi_zalloc_small(s) mi_zalloc_aligned(sa) "
    "mi_zalloc_aligned_at(sa0) mi_heap_calloc(m2h) mi_heap_calloc_aligned(m2ha) "
    "mi_heap_calloc_aligned_at(m2ha0) mi_heap_zalloc(ms) mi_heap_zalloc_aligned(msa) "
    "mi_heap_zalloc_aligned_at(msa0)",
    ("aligned", "mi_free_aligned(pa)"): "mi_malloc_aligned(sa) mi_malloc_aligned_at(sa0) "
    "mi_aligned_alloc(as) mi_memalign(as) mi_valloc(s) mi_pvalloc(s) mi_posix_memalign(oas)",
    ("aligned", "mi_free_size_aligned(psa)"): "mi_heap_malloc_aligned(msa) "
    "mi_heap_malloc_aligned_at(msa0)",
    ("new", "mi_cfree(p)"): "mi_new(s) mi_new_n(2h) mi_new_nothrow(s) mi_new_aligned(sa) "
    "mi_new_aligned_nothrow(sa) mi_heap_alloc_new(ms) mi_heap_alloc_new_n(m2h)",
    ("aligned", "__libc_cfree(p)"): "__posix_memalign(oas)",
    ("malloc", "cfree(p)"): "malloc(s)",
    ("malloc", "free_sized(ps)"): "malloc(s)",
    ("aligned", "free_aligned_sized(pas)"): "aligned_alloc(as)",
}
RESIZING = {
    ("malloc(s)", "free(p)"): "realloc(pS) reallocarray(p2H) reallocf(pS)",
    ("__libc_malloc(s)", "__libc_free(p)"): "__libc_realloc(pS)",
    ("mallocx(s0)", "dallocx(p0)"): "rallocx(pS0) xallocx(ps00)",
    ("tc_malloc(s)", "tc_free(p)"): "tc_realloc(pS)",
    ("mi_malloc(s)", "mi_free(p)"): "mi_realloc(pS) mi_reallocn(p2H) mi_reallocf(pS) "
    "mi_reallocarray(p2H) mi_realloc_aligned(pSa) mi_realloc_aligned_at(pSa0) mi_rezalloc(pS) "
    "mi_rezalloc_aligned(pSa) mi_rezalloc_aligned_at(pSa0) mi_recalloc(p2H) "
    "mi_recalloc_aligned(p2Ha) mi_recalloc_aligned_at(p2Ha0) mi_aligned_recalloc(p2Ha) "
    "mi_aligned_offset_recalloc(p2Ha0) mi_new_realloc(pS) mi_new_reallocn(p2H) mi_expand(ps) "
    "mi__expand(ps) "
    "mi_heap_realloc(mpS) mi_heap_reallocn(mp2H) mi_heap_reallocf(mpS) "
    "mi_heap_realloc_aligned(mpSa) mi_heap_realloc_aligned_at(mpSa0) mi_heap_rezalloc(mpS) "
    "mi_heap_rezalloc_aligned(mpSa) mi_heap_rezalloc_aligned_at(mpSa0) mi_heap_recalloc(mp2H) "
    "mi_heap_recalloc_aligned(mp2Ha) mi_heap_recalloc_aligned_at(mp2Ha0)",
}
OPERATORS = [
    "_Zn{0}m(s) _Zd{1}Pv(p)",
    "_Zn{0}m(s) _Zd{1}Pvm(ps)",
    "_Zn{0}mRKSt9nothrow_t(st) _Zd{1}PvRKSt9nothrow_t(pt)",
    "_Zn{0}mSt11align_val_t(sa) _Zd{1}PvSt11align_val_t(pa)",
    "_Zn{0}mSt11align_val_t(sa) _Zd{1}PvmSt11align_val_t(psa)",
    "_Zn{0}mSt11align_val_tRKSt9nothrow_t(sat) _Zd{1}PvSt11align_val_tRKSt9nothrow_t(pat)",
    "tc_new{2}(s) tc_delete{2}(p)",
    "tc_new{2}(s) tc_delete{2}_sized(ps)",
    "tc_new{2}_nothrow(st) tc_delete{2}_nothrow(pt)",
    "tc_new{2}_aligned(sa) tc_delete{2}_aligned(pa)",
    "tc_new{2}_aligned(sa) tc_delete{2}_sized_aligned(psa)",
    "tc_new{2}_aligned_nothrow(sat) tc_delete{2}_aligned_nothrow(pat)",
]

# "b" is a buffer, for a result. The second of each pair is how the agent meets the call.
UPKEEP = [(call, call) for call in (
    "malloc_trim(0) mallopt(00) mallinfo(b) mallinfo2(b) __libc_mallinfo(b) mallctl(t0000) "
    "mallctlbymib(b10000) mi_collect(0) mi_heap_collect(m0) mi_heap_delete(n) mi_heap_destroy(n) "
    "tc_mallinfo(b) tc_mallopt(00)").split()] + [
    (f"MallocExtension_{call}", f"_ZN22TCMallocImplementation{method}(") for call, method in [
        ("ReleaseFreeMemory(0)", "15ReleaseToSystemEm"),
        ("ReleaseToSystem(s)", "15ReleaseToSystemEm"),
        ("MarkThreadIdle(0)", "14MarkThreadIdleEv"),
        ("MarkThreadTemporarilyIdle(0)", "25MarkThreadTemporarilyIdleEv"),
        ("GetNumericProperty(tb)", "18GetNumericPropertyEPKcPm"),
        ("GetStats(bs)", "8GetStatsEPci")]]

# What the allocators export that the agent is not in front of, and why.
UNFOLLOWED = {
    "answers at once": r".*(_size|Size|Ownership|_owned|_contains_block|_is_\w+|_version)$|"
                       r".*[ns]allocx$|mallctlnametomib|mi_arena_area|mi_heap_get_\w+|"
                       r"RunningOnValgrind|TCMallocGetenvSafe",
    "sets something up, once": r"MallocHook_\w+|mi_(option|register|reserve|manage)_\w+|"
                               r"mi_(process|thread)_(init|done)|mi_heap_(new\w*|set_default)|"
                               r"tc_(query|set)_new_mode|__libc_mallopt|"
                               r"MallocExtension_(SetNumericProperty|MarkThreadBusy)",
    "prints, or calls the program back": r"\w*malloc_(stats\w*|info)|mi_\w*stats\w*|mi_debug_\w+|"
                                         r"mi_heap_visit_blocks|mi_process_info",
    "does nothing outside a debugging build": r"MallocExtension_(Verify\w+|MallocMemoryStats)",
    "maps memory for the program": r"mmap|mmap64|mremap|munmap|sbrk",
    "finds its size or its block itself; see limits.md":
        r"mi_(heap_)?realpath|mi_wcsdup|mi_w?dupenv_s|(mi_)?reallocarr",
    "is private to the C library": r"__libc_reallocarray",
    "is a name that other libraries use too": r"vfree|_aligned_malloc",
}


def scripts():
    """Each script, with the (kind, largest size of the class) of each of its calls."""
    for (kind, release), calls in ALLOCATING.items():
        for call in calls.split():
            yield f"{call} {release}", [(kind, 256), ("free", 256)]
    for (first, release), calls in RESIZING.items():
        for call in calls.split():
            limit = 1024 if re.search(r"\(.*[SH]", call) else 256
            types = [("malloc", 256), ("realloc", limit), ("free", limit)]
            yield f"{first} {call} {release}", types
    for script in OPERATORS:
        for form in (("w", "l", ""), ("a", "a", "array")):
            yield script.format(*form), [("new", 256), ("delete", 256)]
    for call, _ in UPKEEP:
        # A new heap is a block in the default one.
        yield call, [("upkeep", None)] + [("malloc", 4096)] * call.endswith("(n)")


SCRIPTS = dict(scripts())


def entry_points():
    source = AGENT.parents[1] / "user"
    lists = [source / "agent/entry_points.h", *source.glob("allocators/*.h")]
    return set(re.findall(r"^\t?(?:HOT_)?(?:ALLOC|STORE|RESIZE|FREE|UPKEEP)\((\w+)",
                          "".join(path.read_text() for path in lists), re.M))


@pytest.mark.quick
def test_the_scripts_cover_every_entry_point():
    met = [dict(UPKEEP).get(script, script) for script in SCRIPTS]
    assert entry_points() == set(re.findall(r"(\w+)\(", " ".join(met)))


@pytest.mark.quick
def test_each_function_of_each_allocator_is_followed_or_has_a_reason(allocator):
    library = succeed("gcc", f"-print-file-name={ALLOCATORS[allocator] or 'libc.so.6'}").strip()
    names = re.findall(r" [TWi] (\w+)", succeed("nm", "-D", "--defined-only", library))
    wanted = r"(__libc_)?(mall|\w?alloc$|\w*memalign|aligned_alloc|realloc|c?free$)" \
        if allocator == "glibc" else r"_Z[nd][wal]|(?!_Z)"
    names = {name for name in names if re.match(wanted, name)}
    assert {"malloc", "posix_memalign"} <= names
    followed = entry_points() | {call.split("(")[0] for call, _ in UPKEEP}
    reasons = "|".join(UNFOLLOWED.values())
    assert {name for name in names - followed if not re.fullmatch(reasons, name)} == set()


@pytest.mark.quick
def test_every_entry_point_counts_once(record, program, allocator):
    command = [program("calls.c", "-Wl,--no-as-needed", "-lstdc++"), REPEATS, *SCRIPTS]
    alone = succeed(*command, env=preloading(allocator)).split()
    run = record(*command, allocator=allocator)
    calls_by_tid = {str(thread["tid"]): thread["calls"] for thread in run.report["threads"]}
    counted, expected = {}, {}

    for (script, types), tid, native in zip(SCRIPTS.items(), run.stdout.split(), alone,
                                            strict=True):
        assert (tid == "missing") == (native == "missing"), script
        if tid == "missing":
            continue
        rows = run.sql("SELECT kind, size_class, count FROM calls JOIN threads "
                       "ON thread = threads.id WHERE tid = ? AND count", int(tid))
        counted[script] = sorted((KINDS[kind], dict(enumerate(LIMITS)).get(size), nr)
                                 for kind, size, nr in rows)
        expected[script] = sorted((*each, REPEATS) for each in types)
        assert calls_by_tid[tid] == sum(nr for _, _, nr in rows)
    assert counted == expected
    own = {"glibc": "malloc(", "jemalloc": "mallocx(", "tcmalloc": "tc_", "mimalloc": "mi_"}
    assert any(script.startswith(own[allocator]) for script in counted)


def added(record, command, allocator="glibc"):
    """What repeating a scene adds to the calls of starting and ending, and to the operations."""
    calls, operations = collections.Counter(), collections.Counter()
    for repeats, add in ((REPEATS, collections.Counter.update), (0, collections.Counter.subtract)):
        report = record(*command[:2], repeats, *command[2:], allocator=allocator).report
        for call in report["calls"]:
            add(calls, {(call["kind"], call["max_bytes"]): call["count"]})
        add(operations, report["operations"])
    return {key: nr / REPEATS for key, nr in calls.items() if nr}, \
        (operations["allocations"] / REPEATS, operations["frees"] / REPEATS)


def test_size_classes_end_where_they_say(record, program, allocator):
    sizes = [0, *LIMITS, *(limit + 1 for limit in LIMITS)]
    calls, _ = added(record, [program("heap.c"), "sizes", *sizes], allocator)
    assert calls == {(kind, limit): 2 if limit else 1
                     for kind in ("malloc", "free") for limit in (*LIMITS, None)}


@pytest.mark.quick
def test_realloc_is_an_allocation_and_a_free(record, program):
    calls, operations = added(record, [program("heap.c"), "mixed"])
    assert calls == {("malloc", 128): 1, ("realloc", 16384): 1, ("free", 16384): 1,
                     ("calloc", 256): 1, ("free", 256): 1, ("malloc", 16): 1, ("free", 16): 1}
    assert operations == (4, 4)


def test_operations_agree_with_valgrind(record, program):
    command = [program("heap.c"), "mixed", 1000]
    summary = execute("valgrind", "--run-libc-freeres=no", *command).stderr.replace(",", "")
    allocations, frees = map(int, re.search(r"(\d+) allocs (\d+) frees", summary).groups())
    assert record(*command).report["operations"] == {"allocations": allocations, "frees": frees}


@pytest.mark.parametrize("flags", [(), ("-static-libstdc++",)])
def test_new_and_delete_expressions_count_once(record, program, allocator, flags):
    calls, operations = added(record, [program("operators.cpp", *flags), "expressions"], allocator)
    assert operations == (8, 8)
    assert flags or calls == {("new", 4096): 8, ("delete", 4096): 8}


# mimalloc, built as C, aborts where the others throw.
@pytest.mark.parametrize("allocator", ["glibc", "jemalloc", "tcmalloc"])
def test_counting_goes_on_after_bad_alloc(record, program, allocator):
    run = record(program("operators.cpp"), "throws", 10, allocator=allocator)
    assert run.stdout.split() == ["handler", "caught", "caught"]
    assert run.marked == 30


def test_failed_calls_are_passed_on_and_not_counted(unchanged, program, allocator):
    quiet = {"TCMALLOC_LARGE_ALLOC_REPORT_THRESHOLD": str(2 ** 63 - 1)}
    run = unchanged(program("heap.c"), "failures", 3, allocator=allocator, env=quiet)
    assert "a block" not in run.stdout
    assert run.count(kind="realloc") == run.count(max_bytes=None) == 0
    assert run.count(kind="free", max_bytes=4096) == 1


def test_blocks_are_new_until_an_address_comes_back(record, program, allocator):
    hoarded = record(program("heap.c"), "hoard", 1000, allocator=allocator)
    assert (hoarded.marked, hoarded.count("reused", kind="aligned")) == (1000, 0)
    assert 3008000 <= hoarded.report["memory"]["peak_requested_bytes"] < 3200000

    for size in (100, 3000):
        churned = record(program("heap.c"), "sizes", 10000, size, allocator=allocator)
        assert churned.count("reused", kind="malloc") > 9000


def test_calls_are_parallel_while_another_thread_allocates(record, program, allocator):
    run = record(program("threads.c"), "phases", 7, allocator=allocator)
    assert run.count(kind="aligned", parallel=False) == 707
    assert run.count(kind="aligned", parallel=True) == 70


def test_frees_know_whose_block_it_was(record, program, allocator):
    run = record(program("threads.c"), "hands_over", 200, allocator=allocator)
    for limit in (128, 16384):
        assert run.count(kind="free", max_bytes=limit, remote=True) == 100
        assert run.count(kind="free", max_bytes=limit, remote=False) == 300


@pytest.mark.quick
def test_each_thread_has_its_own_count(record, program, allocator):
    run = record(program("threads.c"), "workers", 20000, allocator=allocator)
    calls = {thread["tid"]: thread["calls"] for thread in run.report["threads"]}
    marks = dict(map(int, line.split()) for line in run.stdout.splitlines())
    assert len(marks) == 4
    assert {tid: calls[tid] for tid in marks} == {tid: 2 * nr for tid, nr in marks.items()}


@pytest.mark.parametrize("flags", [(), ("-Wl,-z,now",), ("-no-pie",)])
def test_a_program_finds_only_its_allocators_extensions(unchanged, program, allocator, flags):
    run = unchanged(program("heap.c", *flags), "extensions", 0, allocator=allocator)
    if allocator == "glibc":
        assert run.stdout == "weak: 0 0 0\ndlsym: 0 0 0\n"
