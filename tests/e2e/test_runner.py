# SPDX-License-Identifier: GPL-2.0
"""The suite's own tools: tests/run.py must pass no failure over, and store.py must lose nothing."""

import shutil
import sys
from pathlib import Path

import pytest

import store
from harness import ROOT, Recording, execute

pytestmark = pytest.mark.quick

MAKEFILE = """
good: ; @echo '== 3 passed, 1 skipped, 9 deselected in 0.10s =='; touch good-ran
bad: ; @echo 'the cause'; echo '== 2 failed, 1 passed, 1 error in 61.00s (0:01:01) =='; false
crash: ; @echo '[  PASSED  ] 4 test(s).'; false
later: ; @test -e good-ran
"""


@pytest.mark.parametrize("targets, status, total", [
    ("good --then later", 0, "4 passed, 0 failed, 1 skipped"),
    ("bad good --then later", 1, "5 passed, 3 failed, 1 skipped"),
    ("crash", 1, "4 passed, 1 failed, 0 skipped"),
    ("missing", 1, "0 passed, 1 failed, 0 skipped")])
def test_results_are_summed_and_a_failure_stops_nothing(targets, status, total):
    Path("Makefile").write_text(MAKEFILE)
    result = execute(sys.executable, ROOT / "tests/run.py", *targets.split())
    assert (result.returncode, result.stdout.splitlines()[-1]) == (status, total)
    assert ("the cause" in result.stdout) == ("bad" in targets)


def test_a_stored_profile_gives_the_same_findings_and_names_no_folder(slowed, monkeypatch):
    monkeypatch.setattr(store, "PROFILES", Path())
    store.save(shutil.copy(slowed.path, "."), "kept", "A test.", "its output")
    assert store.load("kept", "loaded") == "its output\n"
    loaded = Recording(Path("loaded"))
    assert loaded.report["operations"] == slowed.report["operations"]
    assert loaded.report["lost"] == pytest.approx(slowed.report["lost"], rel=1e-4)
    assert loaded.report["command"] == ["./sites"]
    assert loaded.sites("refaults")[0]["file"] == "./sites.cpp"
