# SPDX-License-Identifier: GPL-2.0
"""Installing, loading and unloading, and the module's own KUnit tests."""
import re

import pytest

from guest import BUILD, REPO, host
from script import STATS, first_faults, parse_stats, touch, watch

# An emulated compiler has taken eight minutes on a busy host.
COMPILE_SECONDS = 1800


def test_dkms_installs_the_version_that_is_loaded(guest):
    version = guest.run("cat /sys/module/memperf/version").stdout.strip()
    assert f"memperf/{version}, {guest.kernel.release}, x86_64: installed" in \
        (guest.shared / "dkms-status").read_text()


@pytest.mark.full
def test_the_debian_package_builds_a_module_that_loads(guest):
    kernel = guest.kernel
    if kernel.name != "6.1":
        pytest.skip("the guest takes minutes to compile it, so only Debian 12's own kernel does")
    host("make", "-C", REPO, "deb")
    # The host's files are read-only, so the package goes into a layer above them.
    output = guest.run(f"""
        rmmod memperf; modprobe -d {kernel.root} overlay
        mkdir -p deb/upper deb/work deb/root
        mount -t overlay -o lowerdir=/,upperdir=deb/upper,workdir=deb/work overlay deb/root
        trap 'umount -R deb/root; rm -r deb' EXIT
        for each in dev proc sys; do mount --bind /$each deb/root/$each; done
        ln -sfn /proc/self/fd /dev/fd
        mkdir -p deb/root/lib/modules
        cp -a {kernel.root}/lib/modules/{kernel.release} deb/root/lib/modules
        chroot deb/root sh -ec 'TMPDIR=/tmp dpkg -i {BUILD}/deb/memperf-dkms_*.deb
                                modprobe memperf; modinfo -n memperf'
        """, seconds=COMPILE_SECONDS).stdout
    assert output.endswith(f"/{kernel.release}/updates/dkms/memperf.ko\n"), output
    assert watch(guest, touch(0, 2)).heap_pages() == first_faults(0, 2)


def test_reloading_starts_afresh_and_says_nothing(guest):
    log = guest.run("""rmmod memperf; test ! -e /sys/kernel/memperf
                        insmod lib/modules/*/updates/dkms/memperf.ko; ./busybox dmesg""").stdout
    assert "memperf" not in re.sub(r".*taint.*", "", log)
    assert vars(parse_stats(guest.run(f"cat {STATS}").stdout.split())) == {
        "version": 1, "backend": "none", "sessions": 0, "sessions_opened": 0, "memory_bytes": 0,
        "samples_seen": 0, "samples_attributed": 0, "samples_filtered": 0, "samples_dropped": 0,
        "samples_in_objects": 0, "throttled": 0, "handler_ns": 0}
    assert watch(guest, touch(0, 2)).heap_pages() == first_faults(0, 2)


@pytest.mark.full
def test_kunit(debug_guest):
    results = debug_guest.run("""insmod memperf_kunit.ko
        cat /sys/kernel/debug/kunit/memperf/results; rmmod memperf_kunit""").stdout
    cases = re.findall(r"KUNIT_CASE\((\w+)\)", (REPO / "kmod/memperf_kunit.c").read_text())
    assert re.findall(r"^\s*ok \d+ (\w+)$", results, re.M) == [*cases, "memperf"], results
