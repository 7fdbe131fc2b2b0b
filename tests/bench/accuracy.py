# SPDX-License-Identifier: GPL-2.0
"""Compares what memperf says of one run with what swapping the allocator really gains.

Exits 1 if a run fails or a target is missed. Shares are printed in percent.
"""

import argparse
import statistics
import sys
import textwrap

import losses
import profiles
import truth
from losses import Loss, Round
from runner import RunFailed, generate_inputs
from scoring import Figure, Pair, summarise
from suite import ALLOCATORS, SUITE, Entry

# Most entries spend this on the fewest rounds that can decide; a full run has 30 minutes.
BUDGET_SECONDS = 15
REPEATS = 5
PAIR_ROW = "{:20} {:9} {:13} {:12} {:11} {:14} {:>5} {:>6}  {}"
TRUTH_ROW = "{:20} {:>6} {:>7}  " + "{:13} " * len(ALLOCATORS) + "{:9} {}"
FIGURE_ROW = "{:42} {:14} {:13} {}"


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
    fastest = losses.fastest(rounds)
    seconds = statistics.median(each[fastest] for each in rounds)
    print_row(TRUTH_ROW, entry.name, len(rounds), f"{seconds:.2f} s",
              *map(truth_cell, true.values()), "held out" if entry.held_out else "tuning",
              " or ".join(entry.causes))


def print_pair(pair: Pair) -> None:
    first = pair.first
    agreeing = sum(finding.verdict == first.verdict for finding in pair.findings)
    verdict = first.verdict + (f" {agreeing}/{len(pair.findings)}" if pair.findings[1:] else "")
    error = "-" if first.lost is None else f"{round(100 * (first.lost - pair.truth.lost)):+}"
    ratios = [each.time_ratio for each in pair.findings if each.time_ratio is not None]
    notes = {"MISSED": pair.missed, "ACCUSED": pair.accused, "CAUSE": pair.wrong_cause,
             "KIND": pair.wrong_kind, "FAULT": pair.wrong_faults, "held out": pair.entry.held_out}
    print_row(PAIR_ROW, pair.entry.name, pair.allocator, truth_cell(pair.truth),
              with_range(first.lost, first.low, first.high), verdict,
              first.top_cause if first.top_cause and first.verdict != "fine" else "-", error,
              f"{statistics.median(ratios):.2f}x" if ratios else "-",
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
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.pairs: list[Pair] = []
        self.undecided: list[str] = []
        self.failed: list[str] = []

    def fail(self, name: str, error: RunFailed) -> None:
        print(f"{name:30} FAILED: {error}", flush=True)
        self.failed.append(name)

    def rounds(self, entry: Entry) -> list[Round]:
        if not self.options.rescore:
            generate_inputs(entry)
            return truth.measure(entry, self.options.budget, self.options.refresh)
        rounds = truth.cached(entry)
        if len(rounds) < losses.MIN_ROUNDS:
            raise RunFailed("no ground truth is cached: run without --rescore")
        return rounds

    def repeats(self, entry: Entry) -> int:
        return self.options.repeats or (REPEATS if entry.repeated else 1)

    def score(self) -> bool:
        """Prints the figures of each set that ran. True if no target is missed in either."""
        met = True
        for title, held_out in ("TUNING SET", False), ("HELD OUT", True):
            if pairs := [pair for pair in self.pairs if pair.entry.held_out == held_out]:
                figures = summarise(pairs)
                print_figures(title, figures)
                met &= not any(figure.missed for figure in figures)
        return met

    def run_pair(self, entry: Entry, allocator: str, loss: Loss) -> None:
        try:
            if not self.options.rescore:
                repeats = self.repeats(entry) if allocator == "glibc" else 1
                profiles.record(entry, allocator, repeats, self.options.source)
            pair = Pair(entry, allocator, loss, profiles.findings(entry, allocator))
        except RunFailed as error:
            self.fail(f"{entry.name}/{allocator}", error)
            return
        self.pairs.append(pair)
        print_pair(pair)

    def run_entry(self, entry: Entry) -> None:
        try:
            rounds = self.rounds(entry)
        except RunFailed as error:
            self.fail(entry.name, error)
            return
        true = {allocator: losses.loss(rounds, allocator) for allocator in ALLOCATORS}
        self.undecided += [f"{entry.name}/{a}" for a, loss in true.items() if not decided(loss)]
        if self.options.truth_only:
            print_truth(entry, rounds, true)
            return
        for allocator, loss in true.items():
            self.run_pair(entry, allocator, loss)

    def run(self, entries: list[Entry]) -> bool:
        """True if nothing failed and every target that was measured is met."""
        if self.options.truth_only:
            print_row(TRUTH_ROW, "entry", "rounds", "fastest", *ALLOCATORS, "set", "known cause")
        else:
            print_row(PAIR_ROW, "entry", "allocator", "truth", "lost", "verdict", "top cause",
                      "error", "time", "")
        for entry in entries:
            self.run_entry(entry)
        met = self.score()
        print(f"\nundecided (?), neither clearly above nor below {losses.THRESHOLD:.0%}: "
              f"{len(self.undecided)}")
        print_names(self.undecided)
        print(f"failed, and in none of the figures: {len(self.failed)}")
        print_names(self.failed)
        return met and not self.failed


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is less than 1")
    return int(text)


def parse_options() -> argparse.Namespace:
    known = [entry.name for entry in SUITE]
    parser = argparse.ArgumentParser(description=__doc__, epilog="entries: " + " ".join(known))
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="the entries to run (default: all)")
    add("--tuning", action="store_true", help="leave out the entries that are held out")
    add("--truth-only", action="store_true", help="print the ground truth; profile nothing")
    add("--refresh", action="store_true", help="measure the ground truth again")
    add("--rescore", action="store_true",
        help="run no entry: use the cached truth and the profiles kept from the last run")
    add("--source", default="auto", help="passed to memperf-run (default: %(default)s)")
    add("--repeats", type=positive, metavar="N",
        help=f"profiles of each entry under glibc (default: {REPEATS} of a few, 1 of the rest)")
    add("--budget", type=positive, default=BUDGET_SECONDS, metavar="SECONDS",
        help="time an undecided entry for this long, cached rounds included "
             "(default: %(default)s)")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in known]:
        parser.error(f"no entry is named {unknown[0]!r}; --help lists them")
    held_out = [entry.name for entry in SUITE if entry.held_out and entry.name in options.names]
    if options.tuning and held_out:
        parser.error(f"{held_out[0]} is held out, so --tuning cannot run it")
    if options.refresh and options.rescore:
        parser.error("--refresh has to run the entries, and --rescore runs none")
    return options


def main() -> int:
    options = parse_options()
    if not options.truth_only and not options.rescore:
        try:
            profiles.calibrate(options.source)
        except RunFailed as error:
            sys.exit(f"accuracy.py: {error}")
    entries = [entry for entry in SUITE if not options.names or entry.name in options.names]
    if options.tuning:
        entries = [entry for entry in entries if not entry.held_out]
    return 0 if Benchmark(options).run(entries) else 1


if __name__ == "__main__":
    sys.exit(main())
