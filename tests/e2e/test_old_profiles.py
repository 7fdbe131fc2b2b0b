# SPDX-License-Identifier: GPL-2.0
"""A profile of each earlier format opens, whole, and is left as it was."""

import contextlib
import sqlite3
from pathlib import Path

import pytest

from harness import MEMPERF, Recording, execute


@pytest.fixture
def format1():
    path = Path("format1.memperf")
    with contextlib.closing(sqlite3.connect(path)) as db:
        db.executescript((Path(__file__).parent / "profiles/format1.sql").read_text())
    return Recording(path)


def test_format_1_gives_the_findings_that_it_did(format1):
    report = format1.report
    cause = report["causes"][0]
    assert (report["verdict"], report["operations"]) == ("slowed", {"allocations": 10, "frees": 4})
    assert (cause["id"], cause["kind"], cause["sites"][0]["function"]) == (
        "false_sharing", "passive", "new_counter")


@pytest.mark.parametrize("command", [
    "report", "report --format html", "report --format pprof", "report --format folded",
    "report --format trace", "trace", "diff format1.memperf"])
def test_every_command_reads_it_and_none_changes_it(format1, command):
    before = format1.path.read_bytes()
    result = execute(MEMPERF, *command.split(), format1.path)
    assert (result.returncode, result.stderr) == (0, "") and result.stdout
    assert format1.path.read_bytes() == before
