# SPDX-License-Identifier: GPL-2.0
"""Verdicts on workloads whose guilt or innocence is plain. Sizes are left to the benchmark."""

import pytest

from harness import WORKLOADS, Recording, succeed


@pytest.fixture
def judged(record):
    """The report on a workload, or a skip if the test needs a timer and there is none."""
    def run(name, *arguments, allocator="glibc", source="auto", needs_timer=False, **more):
        report = record(WORKLOADS / name, *arguments, allocator=allocator,
                        options=("-q", "--source", source), **more).report
        if needs_timer and "timer" not in report["sources"]:
            pytest.skip(report["not_measured"][-1]["reason"])
        return report

    return run


@pytest.fixture
def side_by_side(record):
    """The report on a run whose threads had a CPU each, which a busy machine may not give."""
    def run(name, allocator):
        for _ in range(5):
            recording = record(WORKLOADS / name, allocator=allocator)
            [(handovers,)] = recording.sql("""SELECT count(*) FROM accesses a JOIN accesses b
                ON b.id = a.id + 1 AND b.thread != a.thread AND b.cpu != a.cpu""")
            if handovers >= 30:
                return recording.report
        pytest.skip("the timer never found both threads running at once")

    return run


def cause(report, name):
    return next(each for each in report["causes"] if each["id"] == name)


@pytest.mark.parametrize("source", ["auto", "none"])
@pytest.mark.parametrize("name, expected, function", [
    ("big_buffers", "refaults", None),
    ("heap_sawtooth", "refaults", "load_batch"),
    ("worker_polled", "refaults", None),
    ("small_churn", "slow_calls", None),
    ("worker_joined", "slow_calls", None),
])
def test_a_guilty_allocator_is_reported_with_or_without_the_timer(judged, source, name, expected,
                                                                  function):
    report = judged(name, source=source)
    assert report["verdict"] == "slowed"
    assert report["lost_low"] <= report["lost"] <= report["lost_high"]
    assert sum(each["lost"] for each in report["causes"]) == pytest.approx(report["lost"])
    found = cause(report, expected)
    assert found["lost"] > report["lost"] / 4
    assert found["sites"][0]["file"].endswith((f"{name}.c", ".h"))
    assert function in (None, found["sites"][0]["function"])


@pytest.mark.parametrize("source", ["auto", "none"])
@pytest.mark.parametrize("name", ["own_mmap", "own_mutex", "first_touch_block", "compute",
                                  "background_compute", "background_sleep", "big_table"])
def test_the_programs_own_costs_are_not_charged(judged, source, name):
    assert judged(name, source=source)["verdict"] != "slowed"


def test_the_same_program_is_fine_under_an_allocator_that_keeps_its_memory(judged):
    assert judged("big_buffers", allocator="tcmalloc")["verdict"] == "fine"


@pytest.mark.parametrize("name, allocator, expected, function, stalls_in", [
    ("aged_list", "glibc", {"cache_locality"}, "allocate_nodes", "walk_list"),
    ("hot_and_cold", "glibc", {"cache_locality", "tlb"}, "add_entry", "count_below"),
    ("sparse_sessions", "glibc", {"cache_locality", "tlb"}, "open_session", "main"),
    ("page_headers", "tcmalloc", {"cache_conflict"}, None, None),
    ("matrix_columns", "jemalloc", {"cache_conflict"}, "main", "sum_columns"),
    ("matrix_product", "tcmalloc", {"cache_conflict"}, "new_matrix", "product_row"),
])
def test_slow_accesses_name_the_allocation_and_the_code_that_stalls(judged, name, allocator,
                                                                    expected, function, stalls_in):
    report = judged(name, allocator=allocator, needs_timer=True)
    largest = report["causes"][0]
    assert (report["verdict"], largest["id"] in expected) == ("slowed", True)
    assert function in (None, largest["sites"][0]["function"])
    assert stalls_in in (None, largest["stalls"][0]["function"])


@pytest.mark.parametrize("name, allocator", [
    ("aged_list", "jemalloc"), ("shuffled_list", "glibc"), ("sparse_sessions", "mimalloc"),
    ("page_headers", "glibc"), ("own_alignment", "tcmalloc"), ("matrix_columns", "glibc"),
])
def test_their_innocent_twins_are_not_accused(judged, name, allocator):
    assert judged(name, allocator=allocator, needs_timer=True)["verdict"] != "slowed"


@pytest.mark.parametrize("name, allocator, fault, kind, sharing", [
    ("recycled_counters", "glibc", "allocator", "passive", "false_sharing"),
    ("fresh_counters", "tcmalloc", "allocator", "active", "false_sharing"),
    ("one_counter", "glibc", "application", None, "true_sharing"),
    ("counter_array", "glibc", "application", None, "false_sharing"),
    ("global_counters", "glibc", "application", None, "false_sharing"),
])
def test_a_contended_line_is_put_down_to_whoever_caused_it(side_by_side, name, allocator, fault,
                                                           kind, sharing):
    report = side_by_side(name, allocator)
    line = report["lines"][0]
    assert (line["fault"], line["kind"], line["id"]) == (fault, kind, sharing)
    assert {thread["code"]["function"] for thread in line["threads"]} == {"count_event"}
    assert all(thread["global"] for thread in line["threads"]) == (name == "global_counters")
    assert [each["id"] for each in report["application"]] == [sharing] * (fault == "application")
    if fault == "application":
        assert report["verdict"] != "slowed"


@pytest.mark.parametrize("keep, largest", [
    ("all", "requested_bytes"), ("few", "external_bytes"), ("last", "blowup_bytes"),
    ("tiny", "internal_bytes"),
])
def test_memory_at_the_peak_adds_up_and_names_the_waste(record, program, keep, largest):
    memory = record(program("waste.c"), keep).report["memory"]["at_peak"]
    parts = {key: size for key, size in memory.items() if key not in ("pid", "resident_bytes")}
    assert sum(parts.values()) == memory["resident_bytes"]
    # The program maps 16 MiB of its own, last of all, so that the peak comes after the frees.
    assert parts.pop("not_heap_bytes") == pytest.approx(17 << 20, abs=8 << 20)
    assert parts[largest] > 0.6 * sum(parts.values())


def test_the_map_stays_small_when_each_huge_block_has_a_new_address(judged):
    report = judged("sparse_blocks", allocator="mimalloc")
    assert report["operations"]["frees"] >= 18000
    assert report["memory"]["peak_resident_bytes"] < 20 << 20
    assert report["memory"]["peak_requested_bytes"] < 41 << 20


def test_a_heap_that_may_not_be_read_leaves_slow_accesses_unmeasured(public_run, program,
                                                                     ordinary_user):
    succeed(public_run, "-q", "-o", "profile", program("phased.c"), "hide", "refault:300",
            **ordinary_user)
    recording = Recording(ordinary_user["cwd"] / "profile")
    assert recording.sql("SELECT heap_hidden FROM processes") == [(1,)]
    assert "tlb" in {gap["id"] for gap in recording.report["not_measured"]}
