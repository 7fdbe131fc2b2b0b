# SPDX-License-Identifier: GPL-2.0
"""Compares what memperf says of one run with what swapping the allocator really gains.

Measures what is not stored yet, until the time is up or Ctrl-C is pressed, and then scores it.
Exits 1 if a run fails, a pair is not measured or a target is missed. Shares are in percent.
"""

import argparse
import sys
import textwrap
import time
from typing import Callable, Iterator

import losses
import profiles
import splits
import storage
import truth
from corpus import CORPUS, sealed
from losses import Loss, Round
from runner import RunFailed, generate_inputs, measure_run
from scoring import Figure, Pair, summarise, worst
from suite import ALLOCATORS, SUITE, Entry

SETS = ("suite", "corpus", "sealed")
SOURCES = ("auto", "none")
BUDGET_MINUTES = 28
REPEATS = 5
WORST_SHOWN = 10
PAIR_ROW = "{:20} {:9} {:13} {:12} {:11} {:14} {:>5} {:>10}  {}"
TRUTH_ROW = "{:20} {:>8} {:>7}  " + "{:13} " * len(ALLOCATORS)
FIGURE_ROW = "{:42} {:14} {:13} {}"
CHECK_ROW = "{:20} {:>8} {:>8} {:>9}"


def set_of(entry: Entry) -> str:
    if entry.package:
        return "sealed" if sealed(entry) else "corpus"
    return "suite"


def print_row(row: str, *cells: object) -> None:
    print(row.format(*cells).rstrip(), flush=True)


def print_names(names: tuple[str, ...] | list[str]) -> None:
    if names:
        print(textwrap.fill(" ".join(names), 100, initial_indent="    ", subsequent_indent="    "))


def with_range(lost: float | None, low: float | None, high: float | None) -> str:
    if None in (lost, low, high):
        return " -"
    return f"{100 * lost:2.0f} ({100 * low:.0f}-{100 * high:.0f})"


def decided(loss: Loss) -> bool:
    return loss.innocent or loss.guilty


def truth_cell(loss: Loss) -> str:
    return with_range(loss.lost, loss.low, loss.high) + ("" if decided(loss) else "?")


def print_truth(entry: Entry, rounds: list[Round], true: dict[str, Loss]) -> None:
    seconds = truth.median_seconds(rounds, losses.fastest(rounds))
    print_row(TRUTH_ROW, entry.name, f"{len(rounds)} of {len(truth.stored(entry))}",
              f"{seconds:.2f} s", *map(truth_cell, true.values()))


def print_pairs(title: str, pairs: list[Pair]) -> None:
    print()
    print_row(PAIR_ROW, title, "allocator", "truth", "lost", "verdict", "top cause", "error",
              "in program", "")
    for pair in pairs:
        first = pair.first
        agreeing = sum(finding.verdict == first.verdict for finding in pair.findings)
        share = f" {agreeing}/{len(pair.findings)}" if pair.findings[1:] else ""
        notes = {"MISSED": pair.missed, "ACCUSED": pair.accused, "CAUSE": pair.wrong_cause,
                 "KIND": pair.wrong_kind, "FAULT": pair.wrong_faults}
        print_row(PAIR_ROW, pair.entry.name, pair.allocator, truth_cell(pair.truth),
                  with_range(first.lost, first.low, first.high), first.verdict + share,
                  first.top_cause if first.top_cause and first.verdict != "fine" else "-",
                  "-" if first.lost is None else f"{round(100 * pair.residual):+}",
                  "-" if pair.lost_in_program is None else
                  f"{100 * first.lost_in_program:.0f} of {round(100 * pair.lost_in_program)}",
                  " ".join(note for note, applies in notes.items() if applies))


def print_figures(title: str, figures: list[Figure]) -> None:
    print()
    print_row(FIGURE_ROW, title, "measured", "target", "")
    for figure in figures:
        print_row(FIGURE_ROW, figure.label, figure.measured, figure.target,
                  "MISSED" if figure.missed else "")
        if figure.missed or len(figure.offenders) <= len(ALLOCATORS):
            print_names(figure.offenders)


class Benchmark:
    def __init__(self, entries: list[Entry], options: argparse.Namespace) -> None:
        self.entries = entries
        self.options = options
        self.sources = [] if options.truth_only else options.source or SOURCES
        self.undecided: list[str] = []
        self.unmeasured: list[str] = []
        self.failed: list[str] = []

    def attempt(self, action: Callable, entry: Entry, *arguments: object) -> None:
        """An entry that fails is run no more, and is in none of the figures."""
        if entry.name in self.failed:
            return
        try:
            action(entry, *arguments)
        except RunFailed as error:
            print(f"{entry.name:20} FAILED: {error}", flush=True)
            self.failed.append(entry.name)

    def working(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.name not in self.failed]

    def rounds_until(self, limit: int) -> Iterator[tuple]:
        while entries := truth.sweep(self.working(), limit):
            print(f"round {len(truth.stored(entries[0])) + 1}, entries: {len(entries)}", flush=True)
            yield from ((truth.add_round, entry) for entry in entries)

    def splits_of_losers(self) -> Iterator[tuple]:
        """Of the corpus alone, since the suite's workloads have causes that are known."""
        for entry in (entry for entry in self.working() if entry.package):
            rounds = truth.quiet_rounds(entry)
            for allocator, loss in truth.true_losses(rounds).items():
                if loss.guilty:
                    yield splits.measure, entry, allocator, losses.fastest(rounds)

    def steps(self) -> Iterator[tuple]:
        """An action and its arguments at a time, ordered so that a score is soon possible."""
        yield from self.rounds_until(losses.MIN_ROUNDS)
        for source in self.sources:
            print(f"profiles with --source {source}", flush=True)
            for entry in self.entries:
                for allocator in ALLOCATORS:
                    yield profiles.record, entry, allocator, source, 0
        yield from self.rounds_until(losses.SETTLING_ROUNDS)
        for source in self.sources:
            for entry in self.entries:
                for number in range(1, self.options.repeats or REPEATS * entry.repeated):
                    yield profiles.record, entry, "glibc", source, number
        for limit in range(losses.SETTLING_ROUNDS, truth.MAX_ROUNDS + 1):
            yield from self.rounds_until(limit)
            if self.sources:
                yield from self.splits_of_losers()

    def measure(self) -> None:
        deadline = time.monotonic() + 60 * self.options.minutes
        try:
            for step in self.steps():
                if time.monotonic() >= deadline:
                    print("The time is up. Run this again to go on.")
                    break
                self.attempt(*step)
        except KeyboardInterrupt:
            print("Interrupted. Run this again to go on.")

    def collect(self, entry: Entry, pairs: dict[str, list[Pair]]) -> None:
        """Prints the entry's truth, and adds its pairs to those of each source."""
        rounds = truth.quiet_rounds(entry)
        true = truth.true_losses(rounds)
        if not true:
            self.unmeasured.append(entry.name)
            return
        self.undecided += [f"{entry.name}/{a}" for a, loss in true.items() if not decided(loss)]
        print_truth(entry, rounds, true)
        for source in self.sources:
            for allocator, loss in true.items():
                if found := profiles.findings(entry, allocator, source):
                    pairs[source].append(Pair(entry, allocator, loss, found,
                                              truth.median_seconds(rounds, allocator),
                                              splits.lost_in_program(entry, allocator)))
                else:
                    self.unmeasured.append(f"{entry.name}/{allocator}/{source}")

    def score_set(self, name: str, entries: list[Entry]) -> bool:
        """True if no target is missed."""
        pairs: dict[str, list[Pair]] = {source: [] for source in self.sources}
        print()
        print_row(TRUTH_ROW, f"{name.upper()}, true loss", "rounds", "fastest", *ALLOCATORS)
        for entry in entries:
            self.attempt(self.collect, entry, pairs)
        met = True
        for source in filter(pairs.get, self.sources):
            if self.options.names or self.options.verbose:
                print_pairs(f"--source {source}", pairs[source])
            figures = summarise(pairs[source])
            print_figures(f"{name.upper()}, --source {source}", figures)
            print_pairs("worst residuals", worst(pairs[source], WORST_SHOWN))
            met &= not any(figure.missed for figure in figures)
        return met

    def score(self) -> bool:
        met = [self.score_set(name, entries) for name in SETS
               if (entries := [entry for entry in self.working() if set_of(entry) == name])]
        print(f"\nundecided (?), neither clearly above nor below {losses.THRESHOLD:.0%}: "
              f"{len(self.undecided)}")
        print(f"with no profile or too few quiet rounds: {len(self.unmeasured)}")
        print_names(self.unmeasured)
        print(f"failed: {len(self.failed)}")
        print_names(self.failed)
        return all(met) and not self.unmeasured

    def run(self) -> bool:
        """True if all was measured, nothing failed and every target is met."""
        for entry in self.entries:
            self.attempt(generate_inputs, entry)
        if self.options.check:
            print_row(CHECK_ROW, "under glibc", "wall", "CPU", "resident")
            for entry in self.entries:
                self.attempt(check, entry)
            return not self.failed
        if self.options.refresh:
            for entry in self.working():
                storage.forget(entry)
        if not self.options.rescore:
            for source in self.sources:
                profiles.calibrate(source)
            self.measure()
        return self.score() and not self.failed


def check(entry: Entry) -> None:
    """Shows and keeps nothing from which a loss could be told, so it is safe for the sealed."""
    usage = {allocator: measure_run(entry, allocator) for allocator in ALLOCATORS}["glibc"]
    print_row(CHECK_ROW, entry.name, f"{usage.wall_seconds:.2f} s", f"{usage.cpu_seconds:.2f} s",
              f"{usage.peak_resident_bytes >> 20} MiB")


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is less than 1")
    return int(text)


def make_parser() -> argparse.ArgumentParser:
    known = [entry.name for entry in SUITE + CORPUS if set_of(entry) != "sealed"]
    parser = argparse.ArgumentParser(description=__doc__, epilog="entries: " + " ".join(known))
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="the entries to run (default: all of the sets)")
    add("--set", action="append", choices=SETS,
        help="may be repeated (default: suite). Only --set sealed shows a result of "
             "a sealed program, which is then a blind test no more")
    add("--source", action="append",
        help=f"passed to memperf-run; may be repeated (default: {' and '.join(SOURCES)})")
    add("--minutes", type=float, default=BUDGET_MINUTES,
        help="measure for at most this long (default: %(default)s)")
    add("--repeats", type=positive, metavar="N",
        help=f"profiles of each entry under glibc (default: {REPEATS} of a few, 1 of the rest)")
    add("--truth-only", action="store_true", help="time the entries; profile nothing")
    add("--verbose", action="store_true", help="print every pair")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--refresh", action="store_true", help="first forget all that is stored of the entries")
    mode("--rescore", action="store_true", help="run no entry: score what is stored")
    mode("--check", action="store_true",
         help="only see that each entry works under each allocator, the sealed ones included")
    return parser


def select(options: argparse.Namespace) -> list[Entry]:
    """Raises ValueError for a name that is not to be had."""
    sets = set(options.set or (SETS[:2] if options.names else SETS[:1]))
    if options.check and "corpus" in sets:
        sets.add("sealed")
    known = {entry.name: entry for entry in SUITE + CORPUS}
    for name in options.names:
        if name not in known:
            raise ValueError(f"no entry is named {name!r}; --help lists them")
        if set_of(known[name]) not in sets:
            raise ValueError(f"{name} is in the {set_of(known[name])} set, which --set must name")
    return [entry for name, entry in known.items()
            if set_of(entry) in sets and (not options.names or name in options.names)]


def main() -> int:
    parser = make_parser()
    options = parser.parse_args()
    try:
        entries = select(options)
    except ValueError as error:
        parser.error(str(error))
    try:
        return 0 if Benchmark(entries, options).run() else 1
    except RunFailed as error:
        sys.exit(f"accuracy.py: {error}")


if __name__ == "__main__":
    sys.exit(main())
