# SPDX-License-Identifier: GPL-2.0
"""Installing, loading and unloading, and the module's own KUnit tests."""
import re

from guest import REPO
from script import STATS, first_faults, parse_stats, touch, watch


def test_dkms_installs_the_version_that_is_loaded(guest):
    version = guest.run("cat /sys/module/memperf/version").stdout.strip()
    assert f"memperf/{version}, {guest.kernel.release}, x86_64: installed" in \
        (guest.shared / "dkms-status").read_text()


def test_reloading_starts_afresh_and_says_nothing(guest):
    log = guest.run("""rmmod memperf; test ! -e /sys/kernel/memperf
                        insmod lib/modules/*/updates/dkms/memperf.ko; ./busybox dmesg""").stdout
    assert "memperf" not in re.sub(r".*taint.*", "", log)
    assert vars(parse_stats(guest.run(f"cat {STATS}").stdout.split())) == {
        "version": 1, "backend": "none", "sessions": 0, "sessions_opened": 0, "memory_bytes": 0,
        "samples_seen": 0, "samples_attributed": 0, "samples_filtered": 0, "samples_dropped": 0,
        "samples_in_objects": 0, "throttled": 0, "handler_ns": 0}
    assert watch(guest, touch(0, 2)).heap_pages() == first_faults(0, 2)


def test_kunit(debug_guest):
    results = debug_guest.run("""insmod memperf_kunit.ko
        cat /sys/kernel/debug/kunit/memperf/results; rmmod memperf_kunit""").stdout
    cases = re.findall(r"KUNIT_CASE\((\w+)\)", (REPO / "kmod/memperf_kunit.c").read_text())
    assert re.findall(r"^\s*ok \d+ (\w+)$", results, re.M) == [*cases, "memperf"], results
