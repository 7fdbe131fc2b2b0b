# SPDX-License-Identifier: GPL-2.0
"""Times the first advice against the best documented setting, wherever memperf finds a loss."""

import argparse
import math
import statistics
from dataclasses import dataclass
from pathlib import Path

import figures
import losses
from runner import environment, generate_inputs
from settings import DOCUMENTED
from suite import ALLOCATORS, SUITE, Entry

# The best setting is chosen on some rounds and measured on others, or luck would count for it.
SCREENING_ROUNDS = 2
ROUNDS = 6
TARGET = 0.7
# Plain runs of one program differ by this much from each other, as a median of six.
NOISE = 0.05


@dataclass(frozen=True)
class Gain:
    """Shares of the plain run's time."""
    mid: float
    low: float
    high: float

    @classmethod
    def of(cls, rounds: list[losses.Round], name: str) -> "Gain":
        ratios = losses.log_ratios(rounds, "plain", name)
        ends = (losses.centre(ratios), losses.lower_bound(ratios, losses.TAIL),
                -losses.lower_bound([-each for each in ratios], losses.TAIL))
        return cls(*(1 - math.exp(-each) for each in ends))

    def __str__(self) -> str:
        return f"{100 * self.mid:3.0f} ({100 * self.low:.0f} to {100 * self.high:.0f})"


def compare(entry: Entry, allocator: str, advised: dict[str, str]) -> tuple[str, Gain, Gain] | None:
    """The best setting, its gain and the advice's. None if neither is worth timing."""
    def rounds(variants: dict[str, dict[str, str]], count: int) -> list[losses.Round]:
        return figures.time_rounds({name: (entry.argv, environment(entry, allocator) | env)
                                    for name, env in (variants | {"plain": {}}).items()}, count)

    settings = DOCUMENTED[allocator]
    screened = rounds(settings, SCREENING_ROUNDS)
    fastest = {name: min(each[name] for each in screened) for name in screened[0]}
    best = min(settings, key=fastest.get)
    if not advised and fastest[best] > (1 - 2 * NOISE) * fastest["plain"]:
        return None
    timed = rounds({best: settings[best]} | ({"advice": advised} if advised else {}), ROUNDS)
    return best, Gain.of(timed, best), Gain.of(timed, "advice") if advised else Gain(0, 0, 0)


def measure(scratch: Path) -> list[bool]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME[/ALLOCATOR]", help="default: all")
    names = parser.parse_args().names
    won: dict[str, float] = {}
    harmed, nr_advised = [], 0
    print(f"{'':30} {'expected':>8}  {'advice':18} {'best setting':18}")
    for entry, allocator in ((entry, name) for entry in SUITE for name in ALLOCATORS):
        pair = f"{entry.name}/{allocator}"
        if names and entry.name not in names and pair not in names:
            continue
        generate_inputs(entry)
        figures.record(scratch / "profile", entry.argv, environment(entry, allocator))
        advice = figures.ask("report", scratch / "profile")["advice"]
        if not advice or not (result := compare(entry, allocator, advice[0]["env"])):
            continue
        name, best, gain = result
        nr_advised += bool(advice[0]["env"])
        if best.low >= NOISE:
            won[pair] = gain.mid / best.mid
        if gain.mid < -NOISE and gain.high < 0:
            harmed.append(pair)
        expected = f"{100 * advice[0]['gain']:.0f}" if advice[0]["env"] else "-"
        print(f"{pair:30} {expected:>8}  {gain!s:18} {best!s:18} {name:17}",
              "SHORT" * (won.get(pair, 1) < TARGET), "HARMED" * (pair in harmed), flush=True)
    enough = sum(share >= TARGET for share in won.values())
    median = statistics.median(won.values()) if won else math.nan
    print()
    return [
        figures.figure("where a setting clearly helps: median share won", f"{median:.0%}",
                       "at least 70%", median >= TARGET),
        figures.figure("those that win at least 70%", f"{enough} of {len(won)}", "all",
                       enough == len(won)),
        figures.figure("advised settings that made a program slower",
                       f"{len(harmed)} of {nr_advised}", "none", not harmed),
    ]


if __name__ == "__main__":
    figures.main(measure)
