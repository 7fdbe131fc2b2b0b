# SPDX-License-Identifier: GPL-2.0
"""The agent's tables never make a program fail that fits its limits by itself."""

import resource

import pytest

from harness import Recording, succeed

MCL_CURRENT, MCL_FUTURE, MCL_ONFAULT = 1, 2, 4
MIB = 1 << 20


@pytest.mark.parametrize("flags, limit", [
    (MCL_CURRENT, 8 * MIB), (MCL_FUTURE, 8 * MIB), (MCL_CURRENT | MCL_FUTURE, 8 * MIB),
    (MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT, 8 * MIB), (MCL_CURRENT, MIB), (MCL_CURRENT, 0),
    (MCL_ONFAULT, 8 * MIB), (MCL_CURRENT | 8, 8 * MIB)])
def test_mlockall_does_what_it_would_have(public_run, ordinary_user, program, flags, limit):
    if 0 <= resource.getrlimit(resource.RLIMIT_MEMLOCK)[1] < limit:
        pytest.skip("the hard limit on locked memory is too low")
    command = ["prlimit", f"--memlock={limit}", program("room.c"), "locks", flags]
    assert succeed(public_run, "-qo", "profile", *command, **ordinary_user) == succeed(
        *command, **ordinary_user)
    run = Recording(ordinary_user["cwd"] / "profile")
    assert (run.marked, run.report["missed"]["partial_maps"]) == (10, 0)


def test_nor_does_it_fill_the_tables_for_a_user_who_may_lock_anything(unchanged, program):
    unchanged(program("room.c"), "locks", MCL_CURRENT | MCL_FUTURE)


@pytest.mark.parametrize("limit", ["--as", "--data"])
@pytest.mark.parametrize("mib, block_bytes", [(100, 100_000), (1000, 100_000), (1000, 10 * MIB),
                                              (1000, 1000 * MIB)])
def test_a_heap_near_the_limit(unchanged, program, limit, mib, block_bytes):
    run = unchanged("prlimit", f"{limit}={(mib + 10) * MIB}", program("room.c"), "fills", mib,
                    block_bytes)
    assert (run.marked, run.report["missed"]["partial_maps"]) == (10, 1)
    assert run.report["verdict"] != "fine" and "gave way to a limit" in run.text


@pytest.mark.parametrize("scene", [("maps", 500, MIB), ("maps", 500, 500 * MIB), ("stacks", 500)])
def test_the_programs_own_mappings_near_the_limit(unchanged, program, scene):
    run = unchanged("prlimit", f"--as={510 * MIB}", program("room.c"), *scene,
                    env={"MALLOC_ARENA_MAX": "1"})
    assert (run.marked, run.report["missed"]["partial_maps"]) == (10, 1)


def test_a_limit_that_the_program_sets_itself(unchanged, program):
    assert unchanged(program("room.c"), "limits_itself_and_fills", 500, 100_000).marked == 10


def test_the_tables_go_while_other_threads_use_them(unchanged, program):
    run = unchanged("prlimit", f"--as={520 * MIB}", program("room.c"), "fills_beside_threads", 500,
                    100_000, env={"MALLOC_ARENA_MAX": "1"})
    assert (run.marked, run.report["missed"]["partial_maps"]) == (10, 1)


@pytest.mark.parametrize("scene", [("fills", 200, 100_000), ("asks_too_much", 5000)])
def test_they_stay_if_that_harms_nothing(unchanged, program, scene):
    run = unchanged("prlimit", f"--as={1000 * MIB}", program("room.c"), *scene)
    assert (run.marked, run.report["missed"]["partial_maps"]) == (10, 0)
