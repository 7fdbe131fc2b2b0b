# SPDX-License-Identifier: GPL-2.0
"""Holds memperf's findings against the ground truth and the project's targets."""

import statistics
from dataclasses import dataclass
from typing import Callable

from losses import THRESHOLD, Loss
from profiles import Finding
from suite import Entry

# The loss of a program that is slowed by 10%, which is the least that must be reported.
MUST_REPORT = 1 - 1 / 1.10
MAX_MEDIAN_ERROR = 0.07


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
        return self.entry.in_scope and self.truth.guilty and self.truth.lost >= MUST_REPORT

    @property
    def missed(self) -> bool:
        return self.must_be_reported and self.verdicts != {"slowed"}

    @property
    def accused(self) -> bool:
        return self.truth.innocent and "slowed" in self.verdicts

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


def tally(label: str, pairs: list[Pair], good: Callable[[Pair], bool], target: str = "") -> Figure:
    offenders = tuple(pair.name for pair in pairs if not good(pair))
    measured = f"{len(pairs) - len(offenders)} of {len(pairs)}" if pairs else NOT_MEASURED
    return Figure(label, measured, target, bool(target and offenders), offenders)


def median_error(label: str, pairs: list[Pair], limit: float | None = None) -> Figure:
    target = "" if limit is None else f"at most {100 * limit:.0f}"
    if not pairs:
        return Figure(label, NOT_MEASURED, target)
    error = statistics.median(pair.error for pair in pairs)
    return Figure(label, f"{100 * error:.1f} points", target, limit is not None and error > limit)


def time_ratio(pairs: list[Pair]) -> Figure:
    ratios = [finding.time_ratio for pair in pairs for finding in pair.findings]
    return Figure("median profiled / unprofiled time",
                  f"{statistics.median(ratios):.2f}x" if ratios else NOT_MEASURED)


def summarise(pairs: list[Pair]) -> list[Figure]:
    in_scope = [p for p in pairs if p.entry.in_scope]
    slowed = [p for p in pairs if p.must_be_reported]
    return [
        tally("slowdowns of 10% or more reported", slowed, lambda p: not p.missed, "all"),
        tally("innocent pairs not accused", [p for p in pairs if p.truth.innocent],
              lambda p: not p.accused, "all"),
        median_error("median error of lost", in_scope, MAX_MEDIAN_ERROR),
        tally("repeated runs give one verdict", [p for p in in_scope if len(p.findings) > 1],
              lambda p: len(p.verdicts) == 1, "all"),
        # Most pairs lose nothing, so a model that always said 0 would have a good median.
        median_error("median error, slowdowns of 10% or more", slowed),
        # On a noisy machine many innocent pairs stay undecided, and the target leaves them out.
        tally("undecided under 5% and not accused",
              [p for p in pairs if p.truth.lost < THRESHOLD and not p.truth.innocent],
              lambda p: "slowed" not in p.verdicts),
        tally("truth inside the printed range", in_scope,
              lambda p: p.range_meets(p.truth.lost, p.truth.lost)),
        tally("truth's interval meets the printed range", in_scope,
              lambda p: p.range_meets(p.truth.low, p.truth.high)),
        tally("known cause named first",
              [p for p in slowed if p.allocator == "glibc" and p.entry.causes],
              lambda p: p.first.top_cause in p.entry.causes),
        tally("pairs with no unknown verdict", pairs, lambda p: "unknown" not in p.verdicts),
        tally("allocator named correctly", pairs, lambda p: p.first.allocator == p.allocator),
        time_ratio(pairs),
    ]
