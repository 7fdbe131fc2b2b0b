# SPDX-License-Identifier: GPL-2.0
"""The check of includes that make lint runs finds each kind of fault."""

import sys
from pathlib import Path

import pytest

from harness import ROOT, execute

SOUND = {"user/base/a.h": "", "user/model/b.h": '"base/a.h"', "user/model/b.c": '"model/b.h"',
         "user/model/cause/c.h": '"model/b.h"', "user/report/d.h": '"model/cause/c.h"',
         "include/memperf/segment.h": "", "user/record/e.c": '"memperf/segment.h"'}


@pytest.mark.parametrize("change, complaint", [
    ({}, ""),
    ({"user/base/a.c": '"report/d.h"'}, "base/ may not include report/d.h"),
    ({"user/record/e.c": '"model/b.h"'}, "record/ may not include model/b.h"),
    ({"user/model/b.c": "<memperf/segment.h>"}, "model/ may not include the ABI"),
    ({"user/model/b.c": '"../report/d.h"'}, "by its path from user/"),
    ({"user/new/f.c": '"base/a.h"'}, "does not say where new/ stands"),
    ({"user/model/g.h": '"model/b.h"', "user/model/b.c": '"model/g.h"'}, "a cycle of files"),
    ({"user/model/g.c": '"model/cause/c.h"'}, "a cycle of folders")])
def test_an_include_in_the_wrong_direction_is_named(change, complaint):
    for name, header in (SOUND | change).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(header and f"#include {header}\n")
    result = execute(sys.executable, ROOT / "tests/layers.py", ".")
    assert complaint in result.stderr and result.returncode == bool(complaint)
