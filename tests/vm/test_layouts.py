# SPDX-License-Identifier: GPL-2.0
"""The stand-ins' hardware samples on the heap are shared among the causes as the traces say."""
import contextlib
import re
import sqlite3

import pytest

from guest import BUILD, host

# What an emulated CPU times means nothing. These are of a real one, in nanoseconds.
SPANS = "16k 64k 256k 1m 4m 16m 64m".split()
LOADS = {"dense": (1.5, 4, 4, 6, 60, 100, 130), "sparse": (1.5, 1.5, 1.5, 3, 6, 20, 45)}
CALIBRATION = ", ".join(f"{kind}_{span}_ns = {ns:.1f}" for kind, curve in LOADS.items()
                        for span, ns in zip(SPANS, curve))
NR_TRACES = 8


def shares_of_misses(guest, layout):
    profile = guest.shared / "profile"
    # The objects must outlive the recorder's next look, which can be seconds away here.
    guest.run(f"""rm -f profile
        for try in $(seq 10); do
            sleep 2
            sqlite3 profile 'SELECT id FROM traces' | grep -qx {NR_TRACES} &&
                memperf report profile | grep -q 'sampled (400,' && break
        done | memperf-run -q -o profile --source module shared/layouts {layout}
        cp profile shared""")
    with contextlib.closing(sqlite3.connect(profile)) as db, db:
        db.execute(f"""UPDATE calibration SET {CALIBRATION}, stream_ns = 8.0,
                       l1_sets = 64.0, l1_ways = 8.0""")
    _, found, table = host(BUILD / "memperf", "report", profile).partition("hardware sampled (400,")
    assert found, "the report never had all the samples"
    return {cause: int(share) for share, cause in re.findall(r"(\d+)%  (\w+)\n", table)[:4]}


@pytest.mark.full
@pytest.mark.parametrize("model, guilty, innocent, causes", [
    ("ibs", "aligned", "staggered", ["cache_conflict"]),
    ("skylake", "scattered", "shuffled", ["cache_locality", "tlb"]),
    ("ibs", "diluted", "packed", ["cache_locality", "tlb"]),
])
def test_misses_go_to_the_layout_that_caused_them(guest, standin, model, guilty, innocent, causes):
    guest.compile("layouts.c", "layouts", "-fno-builtin")
    standin(model)
    shares = shares_of_misses(guest, guilty)
    assert sum(map(shares.pop, causes)) > 30 and max(shares.values()) < 10
    assert sum(shares_of_misses(guest, innocent).values()) < 30
