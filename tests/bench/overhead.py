# SPDX-License-Identifier: GPL-2.0
"""Measures what memperf costs a program, beside heaptrack and perf, in interleaved rounds.

Exits 1 if a run fails or a target is missed.
"""

import argparse
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import figures
import profiles
from runner import BASE_ENV, RunFailed, environment, generate_inputs, time_run
from suite import PROGRAMS, REAL_PROGRAMS, ROOT, SUITE, WORKLOADS, Entry

# These call the allocator tens of millions of times a second.
MICROBENCHMARKS = ("small_churn", "cxx_strings", "medium_churn")
ROW = "{:16} {:>9} {:>9} {:>10} {:>8} {:>12} {:>12}"
# "running" is the program alone under memperf, without start-up and the report.
COLUMNS = ("memperf", "running", "heaptrack", "perf")
FIGURE_ROW = "{:52} {:>9}  at most {:<6} {}"
MIB = 1 << 20
HUGE_PROGRAM_BYTES = 10**8


class Tools:
    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        self.profile = scratch / "run.memperf"
        self.env = BASE_ENV | profiles.cache_home()
        self.wrappers = {
            "plain": [],
            "memperf": profiles.recorder(self.profile, "auto"),
            "heaptrack": ["heaptrack", "--raw", "-o", str(scratch / "heaptrack")],
            "perf": ["perf", "record", "-q", "-o", str(scratch / "perf.data"), "--"],
        }

    def time_ratios(self, entry: Entry, rounds: int) -> dict[str, float]:
        """Medians over the rounds. A tool that fails, as perf may without privilege, is absent."""
        env = environment(entry, "glibc") | self.env
        seconds: dict[str, list[float]] = {tool: [] for tool in ("plain", *COLUMNS)}
        for number in range(rounds):
            # heaptrack is slow enough that one round shows it.
            tools = [tool for tool in self.wrappers if tool != "heaptrack" or not number]
            for tool in random.sample(tools, len(tools)):
                try:
                    seconds[tool].append(time_run((*self.wrappers[tool], *entry.argv), env))
                except RunFailed:
                    if tool in ("plain", "memperf"):
                        raise
            seconds["running"].append(figures.ask("report", self.profile)["wall_seconds"])
        return {tool: statistics.median(a / b for a, b in zip(times, seconds["plain"]))
                for tool, times in seconds.items() if times}

    def stderr_of(self, *argv: str, env: dict[str, str] | None = None) -> str:
        return subprocess.run(argv, cwd=ROOT, env=(env or {}) | self.env, check=True, text=True,
                              stdout=subprocess.DEVNULL, stderr=subprocess.PIPE).stderr

    def peak_bytes(self, entry: Entry, tool: str) -> int:
        """Of the largest process under the tool, which is not itself counted."""
        report = self.stderr_of(*self.wrappers[tool], "/usr/bin/time", "-f", "%M", *entry.argv,
                                env=entry.env)
        return int(report.split()[-1]) * 1024

    def added_instructions(self) -> float:
        """To a small malloc and free, from the difference between a short run and a long one."""
        def instructions(tool: str, scale: str) -> int:
            log = self.stderr_of(*self.wrappers[tool], "valgrind", "--tool=callgrind",
                                 f"--callgrind-out-file={self.scratch}/callgrind",
                                 f"{WORKLOADS}/small_churn", scale)
            return int(re.findall(r"Collected : (\d+)", log)[0])

        def added_and_pairs(scale: str) -> tuple[int, int]:
            added = instructions("memperf", scale) - instructions("plain", scale)
            self.stderr_of(*self.wrappers["memperf"], f"{WORKLOADS}/small_churn", scale)
            return added, profiles.frees(self.profile)

        (short, few), (long, many) = added_and_pairs("0.02"), added_and_pairs("0.06")
        return (long - short) / (many - few)

    def crowding(self) -> float:
        """The CPU time that the agent adds to a call among 200 threads, over that among 2."""
        program = figures.build(f"{PROGRAMS}/crowd.c", self.scratch)

        def added(threads: str) -> float:
            profiled, plain = (float(self.stderr_of(*self.wrappers[tool], "/usr/bin/time", "-f",
                                                    "%U", program, threads, "50000000"))
                               for tool in ("memperf", "plain"))
            return profiled - plain

        return statistics.median(added("200") / added("2") for _ in range(5))

    def seconds_to_report(self) -> float:
        """After a program of 100 MB, all of whose functions allocate: one file, linked often."""
        unit, main, program = (str(self.scratch / name) for name in ("unit.c", "main.c", "huge"))
        Path(main).write_text("int main(void) { return 0; }")
        Path(unit).write_text("\n".join([
            "#include <stdlib.h>",
            *(f"static void f{n}(void) {{ for (int i = 0; i < 50; i++) free(malloc({n})); }}"
              for n in range(2000)),
            "__attribute__((constructor)) static void all(void) {",
            *(f"f{n}();" for n in range(2000)), "}"]))
        self.stderr_of("gcc", "-g", "-fno-builtin", "-c", "-o", f"{unit}.o", unit)
        # Relocations are half of an object file.
        copies = 3 * HUGE_PROGRAM_BYTES // Path(f"{unit}.o").stat().st_size
        self.stderr_of("gcc", "-o", program, main, *[f"{unit}.o"] * copies)
        if Path(program).stat().st_size < HUGE_PROGRAM_BYTES:
            raise RunFailed("the generated program is under 100 MB")
        seconds = time_run((profiles.MEMPERF_RUN, "-o", str(self.profile), program), self.env)
        return seconds - figures.ask("report", self.profile)["wall_seconds"]

    def empty_run_ms(self) -> float:
        return 1000 * statistics.median(time_run((*self.wrappers["memperf"], "true"), self.env)
                                        for _ in range(11))

    def sizes_mb(self, scale: str) -> tuple[float, float]:
        """Of the profile and of the recorder."""
        report = self.stderr_of("/usr/bin/time", "-f", "%M", *self.wrappers["memperf"],
                                f"{WORKLOADS}/small_churn", scale)
        return self.profile.stat().st_size / 1e6, int(report.split()[-1]) * 1024 / 1e6


def measure(tools: Tools, rounds: int) -> list[tuple[str, float, float]]:
    """Prints a row for each entry, and returns each figure's label, value and limit."""
    entries = REAL_PROGRAMS + [entry for entry in SUITE if entry.name in MICROBENCHMARKS]
    ratios: dict[str, dict[str, float]] = {}
    memory = []
    print(ROW.format("", *COLUMNS, "peak, plain", "and memperf"))
    for entry in entries:
        generate_inputs(entry)
        ratio = ratios[entry.name] = tools.time_ratios(entry, rounds)
        plain, profiled = (tools.peak_bytes(entry, tool) / MIB for tool in ("plain", "memperf"))
        memory.append((profiled - 8) / plain)
        print(ROW.format(entry.name, *(f"{ratio[tool]:.2f}x" if tool in ratio else "failed"
                                       for tool in COLUMNS),
                         f"{plain:.0f} MiB", f"{profiled:.0f} MiB"), flush=True)
    means = {tool: statistics.geometric_mean(found) for tool in COLUMNS
             if (found := [ratios[entry.name][tool] for entry in REAL_PROGRAMS
                           if tool in ratios[entry.name]])}
    print("real programs: " + ", ".join(f"{tool} {mean:.2f}x" for tool, mean in means.items()))
    short, long = tools.sizes_mb("2"), tools.sizes_mb("20")
    return [
        ("run time, geometric mean over real programs", means["memperf"], 1.05),
        ("run time, worst case", max(each["memperf"] for each in ratios.values()), 1.20),
        ("instructions added to a small malloc and free", tools.added_instructions(), 70),
        ("peak memory less 8 MiB, worst case", max(memory), 1.15),
        ("memperf-run true, ms", tools.empty_run_ms(), 50),
        ("from the exit of a 100 MB program to the report, s", tools.seconds_to_report(), 1),
        ("cost of a call among 200 threads, over among 2", tools.crowding(), 1.25),
        ("profile, MB", short[0], 10),
        ("profile after ten times the calls, MB", long[0], 10),
        ("recorder, MB", short[1], 64),
        ("recorder after ten times the calls, MB", long[1], 64),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, choices=range(1, 100), metavar="N")
    rounds = parser.parse_args().rounds
    if missing := [tool for tool in ("heaptrack", "perf", "valgrind") if not shutil.which(tool)]:
        sys.exit(f"overhead.py: {missing[0]} is not installed; `make bench` installs it")
    try:
        profiles.calibrate("auto")
        with tempfile.TemporaryDirectory() as scratch:
            results = measure(Tools(Path(scratch)), rounds)
    except (RunFailed, subprocess.CalledProcessError) as error:
        sys.exit(f"overhead.py: {error}")
    print()
    for label, value, limit in results:
        print(FIGURE_ROW.format(label, f"{value:.2f}", limit, "MISSED" * (value > limit)).rstrip())
    return int(any(value > limit for _, value, limit in results))


if __name__ == "__main__":
    sys.exit(main())
