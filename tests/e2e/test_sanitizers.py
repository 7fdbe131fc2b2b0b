# SPDX-License-Identifier: GPL-2.0
"""A sanitizer starts, and keeps its options, with the agent loaded before it."""

from pathlib import Path

import pytest

from harness import succeed

# Some of these runtimes cannot start at every address that a newer kernel picks.
FIXED_ADDRESSES = ["setarch", "-R"]


@pytest.fixture(params=["gcc", "clang"])
def shared_runtime(request, program):
    """Builds programs/sanitized.c, which leaks, and asks to exit with 42 for that."""
    def build(*flags):
        if request.param == "clang":
            runtime = succeed("clang", "-print-file-name=libclang_rt.asan-x86_64.so").strip()
            flags += "-shared-libasan", f"-Wl,-rpath,{Path(runtime).parent}"
        return program("sanitized.c", "-fsanitize=address", *flags, compiler=request.param)

    return build


@pytest.mark.parametrize("starter, options, status", [
    ([], "", 42), ([], "exitcode=7", 7), (["sh", "-c", '"$0"; exit $?'], "", 42),
    (["env", "ASAN_OPTIONS=verify_asan_link_order=1"], "", 42)],
    ids=["plain", "users_options", "child", "options_replaced"])
def test_a_program_with_its_own_default_options(record, shared_runtime, starter, options, status):
    run = record(*starter, shared_runtime(), wrapper=FIXED_ADDRESSES, status=status,
                 env={"ASAN_OPTIONS": options})
    assert run.stdout == "done\n" and "memperf-agent" not in run.stderr


def test_another_library_that_insists_on_starting_first(record, shared_runtime, program):
    first = program("plugin.c", "-shared", "-fPIC", "-Wl,-z,initfirst")
    run = record(shared_runtime("-Wl,--no-as-needed", str(first)), wrapper=FIXED_ADDRESSES,
                 status=42)
    assert run.stdout == "done\n"


@pytest.mark.parametrize("sanitizer, status", [("leak", 42), ("thread", 0), ("undefined", 0)])
def test_the_other_sanitizers(record, program, sanitizer, status):
    run = record(program("sanitized.c", f"-fsanitize={sanitizer}"), wrapper=FIXED_ADDRESSES,
                 status=status)
    assert run.stdout == "done\n"
