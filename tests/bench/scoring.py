# SPDX-License-Identifier: GPL-2.0
"""Holds memperf's findings against the ground truth and the project's targets."""

import statistics
from dataclasses import dataclass
from typing import Callable

from losses import THRESHOLD, Loss
from profiles import Finding
from suite import SHARING_FAULTS, Entry

# The loss of a program that is slowed by 10%, which is the least that must be reported.
MUST_REPORT = 1 - 1 / 1.10
# The targets for the error of `lost`: over all pairs, and over those that are slowed.
MAX_MEDIAN_ERROR = 0.07
MAX_MEDIAN_ERROR_SLOWED = 0.05
LARGE_ERROR = 0.15


@dataclass(frozen=True)
class Pair:
    """One entry under one allocator, profiled once or more."""
    entry: Entry
    allocator: str
    truth: Loss
    findings: list[Finding]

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


def median_error(label: str, pairs: list[Pair], limit: float | None = None) -> Figure:
    target = "" if limit is None else f"at most {100 * limit:.0f}"
    if not pairs:
        return Figure(label, NOT_MEASURED, target)
    error = statistics.median(pair.error for pair in pairs)
    return Figure(label, f"{100 * error:.1f} points", target, limit is not None and error > limit)


def time_ratio(pairs: list[Pair]) -> Figure:
    ratios = [finding.time_ratio for pair in pairs for finding in pair.findings
              if finding.time_ratio is not None]
    return Figure("median profiled / unprofiled time",
                  f"{statistics.median(ratios):.2f}x" if ratios else NOT_MEASURED)


def summarise(pairs: list[Pair]) -> list[Figure]:
    slowed = [p for p in pairs if p.truth.guilty]
    return [
        tally("slowdowns above 5% reported", slowed, lambda p: not p.missed, 95),
        tally("slowdowns of 10% or more reported", [p for p in slowed if p.must_be_reported],
              lambda p: not p.missed, ALL),
        tally("innocent pairs not accused", [p for p in pairs if p.truth.innocent],
              lambda p: not p.accused, ALL),
        median_error("median error, slowed pairs", slowed, MAX_MEDIAN_ERROR_SLOWED),
        tally("slowed pairs within 15 points", slowed, lambda p: p.error <= LARGE_ERROR, 90),
        median_error("median error, all pairs", pairs, MAX_MEDIAN_ERROR),
        tally("truth inside the printed range", pairs,
              lambda p: p.range_meets(p.truth.lost, p.truth.lost), 80),
        tally("known cause named first", [p for p in pairs if p.cause_is_known],
              lambda p: not p.wrong_cause, ALL),
        tally("false sharing of the right kind", [p for p in pairs if p.kind_is_known],
              lambda p: not p.wrong_kind, ALL),
        tally("program's own sharing named rightly",
              [p for p in pairs if p.entry.faults is not None], lambda p: not p.wrong_faults, ALL),
        tally("repeated runs give one verdict", [p for p in pairs if len(p.findings) > 1],
              lambda p: len(p.verdicts) == 1, ALL),
        # On a noisy machine many innocent pairs stay undecided, and the target leaves them out.
        tally("undecided under 5% and not accused",
              [p for p in pairs if p.truth.lost < THRESHOLD and not p.truth.innocent],
              lambda p: "slowed" not in p.verdicts),
        tally("truth's interval meets the printed range", pairs,
              lambda p: p.range_meets(p.truth.low, p.truth.high)),
        tally("pairs with no unknown verdict", pairs, lambda p: "unknown" not in p.verdicts),
        tally("allocator named correctly", pairs, lambda p: p.first.allocator == p.allocator),
        time_ratio(pairs),
    ]
