# SPDX-License-Identifier: GPL-2.0
"""A profile of each earlier format opens, whole, and is left as it was."""

import shutil
from pathlib import Path

import pytest

from harness import MEMPERF, execute

pytestmark = pytest.mark.quick

# Each is a run of recycled_counters.
BY_FORMAT = {1: "format1", 2: "recycled_counters.glibc"}


@pytest.mark.parametrize("version", BY_FORMAT)
def test_it_gives_the_findings_that_it_did(stored, version):
    recording = stored(BY_FORMAT[version])
    assert recording.sql("PRAGMA user_version") == [(version,)]
    report = recording.report
    cause = report["causes"][0]
    assert (report["verdict"], report["operations"]) == ("slowed", {"allocations": 10, "frees": 4})
    assert (cause["id"], cause["kind"], cause["sites"][0]["function"]) == (
        "false_sharing", "passive", "new_counter")


@pytest.mark.parametrize("version", BY_FORMAT)
@pytest.mark.parametrize("command", [
    "report", "report --format html", "report --format pprof", "report --format folded",
    "report --format trace", "trace", "diff old.memperf"])
def test_every_command_reads_it_and_none_changes_it(stored, version, command):
    path = Path(shutil.copy(stored(BY_FORMAT[version]).path, "old.memperf"))
    before = path.read_bytes()
    result = execute(MEMPERF, *command.split(), path)
    assert (result.returncode, result.stderr) == (0, "") and result.stdout
    assert path.read_bytes() == before


@pytest.mark.parametrize("version", BY_FORMAT)
def test_its_sources_are_read_from_the_row_of_its_run(stored, version):
    recording = stored(BY_FORMAT[version])
    assert recording.report["sources"] == ["agent", "procfs", "timer"]
    assert "misses and faults by object: memperf.ko is not loaded" in recording.text

    other = recording.edited("UPDATE run SET timer_mode = 0, timer_missing = 'no clock',"
                             " module_backend = 'faults', module_missing = 'no PMU'")
    assert other.report["sources"] == ["agent", "procfs", "module"]
    assert "no clock" in other.text and "misses by object: no PMU" in other.text
