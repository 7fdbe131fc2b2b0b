# SPDX-License-Identifier: GPL-2.0
"""Fixtures for the end-to-end tests. Each test runs in an empty directory of its own."""

import functools
import itertools
import os
import shutil
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

import harness  # noqa: E402

NOBODY = 65534


@pytest.fixture(scope="session", autouse=True)
def clean_environment(tmp_path_factory):
    """No settings of the user's, and one calibration for the session."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("LD_", "MALLOC_", "TCMALLOC_", "MIMALLOC_", "GLIBC_TUNABLES",
                                "NO_COLOR", "MAKEFLAGS", "ASAN_")):
                patch.delenv(name)
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("LC_ALL", "C")
        patch.setenv("TERM", "xterm")
        yield


@pytest.fixture(autouse=True)
def empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=harness.ALLOCATORS)
def allocator(request):
    """Repeats a test with each allocator's name."""
    return request.param


@pytest.fixture(scope="session")
def public_directory():
    """One that an ordinary user can read, unlike pytest's."""
    with tempfile.TemporaryDirectory(prefix="memperf-test-") as directory:
        os.chmod(directory, 0o755)
        yield Path(directory)


@pytest.fixture(scope="session")
def program(public_directory):
    """program("threads.c", "-static") compiles that file of programs/, once, and gives the path."""
    @functools.cache
    def build(source, *flags, compiler=None):
        directory = Path(tempfile.mkdtemp(dir=public_directory))
        directory.chmod(0o755)
        path = directory / Path(source).stem
        harness.succeed(compiler or ("g++" if source.endswith(".cpp") else "gcc"), "-O2", "-g",
                        "-D_GNU_SOURCE", "-Wall", "-Wextra", "-Werror", "-pthread", "-o", path,
                        harness.PROGRAMS / source, *flags)
        return path

    return build


@pytest.fixture
def record(tmp_path_factory):
    """
    record(COMMAND...) runs it under memperf-run and gives a harness.Recording.

    @options are memperf-run's, @wrapper is a command to start memperf-run with, and @status is
    the exit status to insist on, or None.
    """
    directory = tmp_path_factory.mktemp("profiles")
    numbers = itertools.count()

    def run(*command, allocator="glibc", options=("-q",), wrapper=(), status=0, env=None, **more):
        path = directory / f"{next(numbers)}.memperf"
        result = harness.execute(*wrapper, harness.MEMPERF_RUN, "-o", path, *options, "--",
                                 *command, env={**harness.preloading(allocator), **(env or {})},
                                 **more)
        assert status in (None, result.returncode), result
        return harness.Recording(path, result.returncode, result.stdout, result.stderr)

    return run


@pytest.fixture(scope="session")
def slowed(tmp_path_factory, program):
    """A run that loses most of its time. Copy the file before changing it."""
    path = tmp_path_factory.mktemp("slowed") / "slowed.memperf"
    result = harness.execute(harness.MEMPERF_RUN, "-o", path, program("sites.cpp"))
    return harness.Recording(path, result.returncode, result.stdout, result.stderr)


@pytest.fixture(scope="session")
def phased(tmp_path_factory, program):
    """phased("compute:300", ...) records programs/phased.c, once. Its output is the boundaries."""
    @functools.cache
    def run(*plan, allocator="glibc"):
        path = tmp_path_factory.mktemp("phased") / "phased.memperf"
        return harness.Recording(path, 0, harness.succeed(
            harness.MEMPERF_RUN, "-q", "-o", path, program("phased.c"), *plan,
            env=harness.preloading(allocator)))

    return run


@pytest.fixture
def unchanged(record):
    """Like record, but insists on the output and exit status that the command has by itself."""
    def run(*command, allocator="glibc", wrapper=(), status=0, env=None, **more):
        alone = harness.execute(*wrapper, *command,
                                env={**harness.preloading(allocator), **(env or {})}, **more)
        assert alone.returncode == status, alone
        recording = record(*command, allocator=allocator, wrapper=wrapper, status=status, env=env,
                           **more)
        assert (recording.stdout, recording.stderr) == (alone.stdout, alone.stderr)
        return recording

    return run


@pytest.fixture(scope="session")
def public_run(public_directory):
    """A copy of memperf-run that any user can run."""
    shutil.copy(harness.AGENT, public_directory)
    return Path(shutil.copy(harness.MEMPERF_RUN, public_directory))


@pytest.fixture
def ordinary_user(public_directory):
    """Options for harness.execute() to run without privilege, in a writable "cwd"."""
    home = Path(tempfile.mkdtemp(dir=public_directory))
    options = {"cwd": home, "env": {"HOME": str(home), "XDG_CACHE_HOME": ""}}
    if os.geteuid():
        return options
    os.chown(home, NOBODY, NOBODY)
    return {**options, "user": NOBODY, "group": NOBODY, "extra_groups": []}


@pytest.fixture(scope="session")
def unshare():
    """unshare("--mount") gives a wrapper for new namespaces, or skips the test."""
    def wrapper(*flags):
        command = ["unshare", *(["--map-root-user"] if os.geteuid() else []), *flags]
        result = harness.execute(*command, "true")
        if result.returncode:
            pytest.skip(result.stderr.strip())
        return command

    return wrapper
