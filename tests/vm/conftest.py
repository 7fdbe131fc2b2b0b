# SPDX-License-Identifier: GPL-2.0
"""One boot for each kernel. Every test must leave the module idle and the kernel content."""
import os
import re
import shlex
from typing import Callable, Iterator

import pytest

from guest import BUILD, Guest, Kernel
from script import STATS, parse_stats

DEBUG_WANTED = os.environ.get("CI") == "true" or os.environ.get("MEMPERF_DEBUG_KERNEL") == "1"
ON_REQUEST = pytest.mark.skipif(not DEBUG_WANTED, reason="the debug kernel takes ten minutes to "
                                "build: set MEMPERF_DEBUG_KERNEL=1")

# Copied to the guest's /run/bin, where users other than root can reach them.
PROGRAMS = ["vm/puppet", "memperf", "memperf-run", "memperf-socket", "libmemperf-agent.so"]

# Out-of-tree and unsigned modules, and KUnit.
HARMLESS_TAINT = 1 << 12 | 1 << 13 | 1 << 18
COMPLAINT = re.compile(r"BUG|WARNING|Oops|UBSAN|Call Trace|Uhhuh|leak|circular|inconsistent")


@pytest.fixture(scope="session", params=["6.1", "6.12", pytest.param("debug", marks=ON_REQUEST)])
def booted(request: pytest.FixtureRequest,
           tmp_path_factory: pytest.TempPathFactory) -> Iterator[Guest]:
    kernel = Kernel(request.param, tmp_path_factory.mktemp("guest"))
    kernel.dkms_status = kernel.dkms_install()
    kernel.build(kernel.sources / "standin", "modules")
    (kernel.sources / "standin/pmu_standin.ko").rename(kernel.work / "pmu_standin.ko")
    guest = Guest(kernel)
    try:
        programs = shlex.join(str(BUILD / name) for name in PROGRAMS if (BUILD / name).exists())
        guest.run(f"mkdir bin; cp {programs} bin; chmod a+rx bin bin/*\n"
                  "cp -r shared/lib shared/pmu_standin.ko .; modprobe -d /run memperf")
        yield guest
    finally:
        guest.stop()


@pytest.fixture
def guest(booted: Guest) -> Iterator[Guest]:
    """A guest with memperf.ko loaded."""
    yield booted
    log, _, rest = booted.run(f"""
        [ ! -e /dev/pmu_standin ] || rmmod pmu_standin || echo BUG: events were left behind
        [ -e {STATS} ] || modprobe -d /run memperf
        ./busybox dmesg -c; echo ====; ./busybox cat /proc/sys/kernel/tainted {STATS}
        """).stdout.rpartition("====\n")
    taint, *words = rest.split()
    stats = parse_stats(words)
    assert not COMPLAINT.search(log.partition("Run /init")[2] or log), log
    assert int(taint) & ~HARMLESS_TAINT == 0
    assert (stats.sessions, stats.memory_bytes, stats.backend) == (0, 0, "none")
    assert stats.samples_seen == (stats.samples_attributed + stats.samples_filtered
                                  + stats.samples_dropped)


@pytest.fixture
def standin(guest: Guest) -> Callable[..., None]:
    """Call it to give the guest a PMU for this test: "ibs", "skylake" and so on."""
    def load(model: str, storm: int = 0) -> None:
        guest.run(f"insmod pmu_standin.ko model={model} storm={storm}")
    return load


@pytest.fixture
def debug_guest(guest: Guest) -> Guest:
    if guest.kernel.name != "debug":
        pytest.skip("Debian's kernels have neither KUnit nor kmemleak")
    return guest
