# SPDX-License-Identifier: GPL-2.0
"""Holds memperf's findings against the ground truth and the project's targets."""

import math
import statistics
from dataclasses import dataclass
from typing import Callable

from losses import THRESHOLD, Loss
from profiles import Finding
from suite import SHARING_FAULTS, Entry

# The least loss that must be reported.
MUST_REPORT = 0.10
# A shorter run may be called unknown.
LONG_ENOUGH_SECONDS = 1.0
# The targets for the error of `lost` on slowed pairs, and for the width of its range.
MAX_MEDIAN_ERROR = 0.04
MAX_LARGE_ERROR = 0.10
MAX_BIAS = 0.02
MAX_MEDIAN_WIDTH = 0.15
MIN_FOUND_IN_PROGRAM = 0.70


@dataclass(frozen=True)
class Pair:
    """One entry under one allocator, profiled once or more."""
    entry: Entry
    allocator: str
    truth: Loss
    findings: list[Finding]
    # Of a run without memperf.
    seconds: float
    # The part of the true loss that is in the program's own code, if that was measured.
    lost_in_program: float | None = None

    @property
    def name(self) -> str:
        return f"{self.entry.name}/{self.allocator}"

    @property
    def first(self) -> Finding:
        """Sizes are judged on one run, as a user would see them; verdicts on every run."""
        return self.findings[0]

    @property
    def verdicts(self) -> set[str]:
        return {finding.verdict for finding in self.findings}

    @property
    def must_be_reported(self) -> bool:
        return self.truth.guilty and self.truth.lost >= MUST_REPORT

    @property
    def missed(self) -> bool:
        return self.truth.guilty and self.verdicts != {"slowed"}

    @property
    def accused(self) -> bool:
        return self.truth.innocent and "slowed" in self.verdicts

    @property
    def cause_is_known(self) -> bool:
        return self.truth.guilty and bool(self.entry.causes) and self.allocator in self.entry.under

    @property
    def wrong_cause(self) -> bool:
        return self.cause_is_known and self.first.top_cause not in self.entry.causes

    @property
    def kind_is_known(self) -> bool:
        return self.cause_is_known and self.entry.kind is not None

    @property
    def wrong_kind(self) -> bool:
        return self.kind_is_known and self.first.kind != self.entry.kind

    @property
    def wrong_faults(self) -> bool:
        """Naming a fault that the program lacks is as wrong as missing one that it has."""
        named = set(self.first.faults) & set(SHARING_FAULTS)
        return self.entry.faults is not None and named != set(self.entry.faults)

    @property
    def error(self) -> float:
        """Giving no figure counts as the worst error, or it would improve the median."""
        return 1 if self.first.lost is None else abs(self.first.lost - self.truth.lost)

    @property
    def residual(self) -> float:
        """Below zero if memperf found too little. With no figure, it found nothing."""
        return (self.first.lost or 0) - self.truth.lost

    @property
    def width(self) -> float:
        return 1 if None in (self.first.low, self.first.high) else self.first.high - self.first.low

    def range_meets(self, low: float, high: float) -> bool:
        ours = self.first
        return None not in (ours.low, ours.high) and ours.low <= high and low <= ours.high


@dataclass(frozen=True)
class Figure:
    label: str
    measured: str
    target: str = ""
    missed: bool = False
    # The pairs that count against it.
    offenders: tuple[str, ...] = ()


NOT_MEASURED = "not measured"
ALL = 100


def tally(label: str, pairs: list[Pair], good: Callable[[Pair], bool], percent: int = 0) -> Figure:
    """The target, if any, is that this percentage of the pairs be good."""
    offenders = tuple(pair.name for pair in pairs if not good(pair))
    passed = len(pairs) - len(offenders)
    target = {0: "", ALL: "all"}.get(percent, f"at least {percent}%")
    return Figure(label, f"{passed} of {len(pairs)}" if pairs else NOT_MEASURED, target,
                  ALL * passed < percent * len(pairs), offenders)


def count(label: str, pairs: list[Pair], bad: Callable[[Pair], bool],
          percent: int | None = None) -> Figure:
    """The target, if any, is that at most this percentage of the pairs be bad."""
    offenders = tuple(pair.name for pair in pairs if bad(pair))
    target = {None: "", 0: "none"}.get(percent, f"at most {percent}%")
    return Figure(label, f"{len(offenders)} of {len(pairs)}" if pairs else NOT_MEASURED, target,
                  percent is not None and ALL * len(offenders) > percent * len(pairs), offenders)


def points(label: str, statistic: Callable[[list[float]], float], values: list[float],
           limit: float | None = None) -> Figure:
    target = "" if limit is None else f"within {100 * limit:.0f}"
    if not values:
        return Figure(label, NOT_MEASURED, target)
    value = statistic(values)
    return Figure(label, f"{100 * value:.1f} points", target,
                  limit is not None and abs(value) > limit)


def ninetieth_percentile(values: list[float]) -> float:
    return sorted(values)[math.ceil(len(values) * 9 / 10) - 1]


def found_in_program(pairs: list[Pair]) -> Figure:
    """Finding too much in one pair does not make up for another."""
    label = "found, of the loss in the program's code"
    target = f"at least {MIN_FOUND_IN_PROGRAM:.0%}"
    losing = [pair for pair in pairs if (pair.lost_in_program or 0) > 0]
    if not losing:
        return Figure(label, NOT_MEASURED, target)
    found = (sum(min(pair.first.lost_in_program, pair.lost_in_program) for pair in losing)
             / sum(pair.lost_in_program for pair in losing))
    return Figure(label, f"{found:.0%}, {len(losing)} pairs", target, found < MIN_FOUND_IN_PROGRAM)


def worst(pairs: list[Pair], number: int) -> list[Pair]:
    """By how far the estimate lies outside the truth's interval, lest noise head the list."""
    def distance(pair: Pair) -> float:
        lost = pair.first.lost or 0
        return max(pair.truth.low - lost, lost - pair.truth.high)

    return sorted((pair for pair in pairs if distance(pair) > 0), key=distance,
                  reverse=True)[:number]


def holds_truth(pair: Pair) -> bool:
    return pair.range_meets(pair.truth.lost, pair.truth.lost)


def summarise(pairs: list[Pair]) -> list[Figure]:
    slowed = [p for p in pairs if p.truth.guilty]
    large = [p for p in slowed if p.must_be_reported]
    errors = [p.error for p in slowed]
    return [
        tally("losses of 10% or more reported", large, lambda p: not p.missed, 95),
        count("such losses called fine", large, lambda p: "fine" in p.verdicts, 0),
        count("innocent pairs accused", [p for p in pairs if p.truth.innocent],
              lambda p: p.accused, 0),
        count("unknown, of pairs that run a second", [
            p for p in pairs if p.seconds >= LONG_ENOUGH_SECONDS],
            lambda p: "unknown" in p.verdicts, 10),
        points("median error, slowed pairs", statistics.median, errors, MAX_MEDIAN_ERROR),
        points("90th percentile error, slowed pairs", ninetieth_percentile, errors,
               MAX_LARGE_ERROR),
        points("mean signed error, slowed pairs", statistics.mean, [p.residual for p in slowed],
               MAX_BIAS),
        found_in_program(slowed),
        points("median width of the range", statistics.median, [p.width for p in pairs],
               MAX_MEDIAN_WIDTH),
        tally("truth inside the range", pairs, holds_truth, 80),
        # Most pairs lose nothing, and would hide ranges that are wrong for all the others.
        points("slowed pairs: median width of the range", statistics.median,
               [p.width for p in slowed]),
        tally("slowed pairs: truth inside the range", slowed, holds_truth),
        tally("losses above 5% reported", slowed, lambda p: not p.missed),
        points("median error, all pairs", statistics.median, [p.error for p in pairs]),
        tally("known cause named first", [p for p in pairs if p.cause_is_known],
              lambda p: not p.wrong_cause, ALL),
        tally("false sharing of the right kind", [p for p in pairs if p.kind_is_known],
              lambda p: not p.wrong_kind, ALL),
        tally("program's own sharing named rightly",
              [p for p in pairs if p.entry.faults is not None], lambda p: not p.wrong_faults, ALL),
        tally("repeated runs give one verdict", [p for p in pairs if len(p.findings) > 1],
              lambda p: len(p.verdicts) == 1, ALL),
        # On a noisy machine many innocent pairs stay undecided, and the target leaves them out.
        count("undecided under 5% but accused",
              [p for p in pairs if p.truth.lost < THRESHOLD and not p.truth.innocent],
              lambda p: "slowed" in p.verdicts),
        tally("truth's interval meets the range", pairs,
              lambda p: p.range_meets(p.truth.low, p.truth.high)),
        tally("allocator named correctly", pairs, lambda p: p.first.allocator == p.allocator),
    ]
