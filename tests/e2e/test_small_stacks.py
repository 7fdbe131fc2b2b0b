# SPDX-License-Identifier: GPL-2.0
"""The agent takes little of its caller's stack, which may be a coroutine's 2 KiB."""

import os

import pytest

from harness import succeed

# As Documentation/limits.md says.
MOST_BYTES = 768


@pytest.mark.parametrize("scene", ["calls", "new_thread", "new_child", "other_users_child",
                                   "execs"])
def test_the_agents_use_of_the_stack(record, program, scene):
    if scene == "other_users_child" and os.geteuid():
        pytest.skip("only root can become another user")
    allocator = program("leaf_malloc.c", "-shared", "-fPIC", "-fno-builtin", "-Wl,-z,now")
    command = "env", f"LD_PRELOAD={allocator}", program("small_stack.c", "-Wl,-z,now"), scene, 0
    run = record(*command)
    assert run.marked == 100
    if scene != "execs":
        assert run.sql("SELECT sum(touched_pages) > 0 FROM threads") == [(1,)]
    # With the few bytes that the scene takes by itself.
    assert int(succeed(*command)) < int(run.stdout) <= MOST_BYTES
