# SPDX-License-Identifier: GPL-2.0
"""What the tests of memperf top share. They select only tasks that they have started."""

import contextlib

import pytest

import harness

# Each is at most 15 bytes, with how it must be shown.
HOSTILE_NAMES = {
    b"\033[2J\033]0;x\a": r"\x1b[2J\x1b]0;x\x07",
    b"a) R 1 (b\nc": r"a) R 1 (b\x0ac",
    b"bad\xff\xc3": r"bad\xff\xc3",
    "日本語の名".encode(): "日本語の名",
    "\u202eevil".encode(): r"\xe2\x80\xaeevil",
    b'=1+1,"%s%n"': '=1+1,"%s%n"',
}


@pytest.fixture
def watched(program):
    """watched(SCENE, NUMBER) starts that scene of watched.c, which lasts as long as the test."""
    with contextlib.ExitStack() as stack:
        def start(scene, number=0, *rest, **options):
            process = stack.enter_context(
                harness.started(program("watched.c"), scene, number, *rest, **options))
            assert process.stdout.readline() == "ready\n"
            return process

        yield start


@pytest.fixture
def pmu(program):
    """pmu(RATE=...) gives the environment for a stand-in PMU; see pmu_standin.c."""
    def environment(instructions=6, cycles=3, cache=0.0006, tlb=0.0012, branch=0.018, share=1,
                    kinds=1):
        return {"LD_PRELOAD": str(program("pmu_standin.c", "-shared", "-fPIC")),
                "PMU_STANDIN": f"{instructions} {cycles} {cache} {tlb} {branch} {share} {kinds}"}

    return environment


@pytest.fixture
def no_pmu(pmu):
    return pmu(-1, -1, -1, -1, -1)
