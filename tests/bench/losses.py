# SPDX-License-Identifier: GPL-2.0
"""From rounds of timings to each allocator's true loss: 1 - fastest / this.

A round runs the allocators back to back, so comparing within rounds cancels the machine's
drift. Single timings have wild outliers, so the statistics go by ranks: the Hodges-Lehmann
estimate of the paired log ratios, and the interval of Wilcoxon's signed-rank test. Ranks bound
nothing in a few rounds, so until there are enough the interval is Student's.
"""

import functools
import itertools
import math
import statistics
from dataclasses import dataclass

# Seconds by allocator. One whose loss is settled sits out the later rounds.
Round = dict[str, float]

# The verdict's threshold: below it an allocator is innocent.
THRESHOLD = 0.05
# How often each end of an interval may be wrong, at one look.
TAIL = 0.05
# The fewest that give a loss, and the fewest after which timing may stop.
MIN_ROUNDS = 2
SETTLING_ROUNDS = 3
# The fewest whose ranks give a lower bound against three rivals: 2 ** -6 < TAIL / 3.
RANKED_ROUNDS = 6
# A clear loser is timed until its interval is this narrow: half is below the target's error.
SETTLED_WIDTH = 0.10
# A loss at the threshold is never decided, so timing also stops at an interval this narrow.
NARROW_WIDTH = 0.04


@dataclass(frozen=True)
class Loss:
    lost: float
    low: float
    high: float

    @property
    def innocent(self) -> bool:
        return self.high < THRESHOLD

    @property
    def guilty(self) -> bool:
        return self.low >= THRESHOLD

    @property
    def settled(self) -> bool:
        enough = SETTLED_WIDTH if self.guilty else NARROW_WIDTH
        return self.innocent or self.high - self.low <= enough


def walsh_averages(values: list[float]) -> list[float]:
    return sorted((a + b) / 2 for a, b in itertools.combinations_with_replacement(values, 2))


def centre(values: list[float]) -> float:
    return statistics.median(walsh_averages(values))


@functools.cache
def critical_rank(count: int, tail: float) -> int:
    """The largest k with P(W <= k) <= tail for the signed-rank sum W, or -1 if there is none."""
    ways = [1]
    for rank in range(1, count + 1):
        ways = [a + b for a, b in zip(ways + [0] * rank, [0] * rank + ways)]
    return sum(total <= tail * 2**count for total in itertools.accumulate(ways)) - 1


def lower_bound(values: list[float], tail: float) -> float:
    rank = critical_rank(len(values), tail)
    return walsh_averages(values)[rank] if rank >= 0 else -math.inf


def student_quantile(tail: float, freedom: int) -> float:
    """By the Cornish-Fisher expansion, which is within 1% from 3 degrees of freedom on."""
    z = statistics.NormalDist().inv_cdf(1 - tail)
    terms = (z, (z**3 + z) / 4, (5 * z**5 + 16 * z**3 + 3 * z) / 96,
             (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384)
    return sum(term / freedom**power for power, term in enumerate(terms))


def log_ratios(rounds: list[Round], this: str, rival: str) -> list[float]:
    return [math.log(r[this] / r[rival]) for r in rounds if this in r and rival in r]


def fastest(rounds: list[Round]) -> str:
    """Of the allocators that ran in every round, the one that does best against its worst rival."""
    finalists = [name for name in rounds[0] if all(name in r for r in rounds)]
    return min(finalists, key=lambda name: max(centre(log_ratios(rounds, name, rival))
                                               for rival in finalists))


def held_out_ratios(rounds: list[Round], this: str) -> list[float]:
    """Each round's log ratio to the allocator that the *other* rounds name the fastest.

    The best of four equals owes its lead to luck. Choosing and measuring it on the same
    rounds would charge that luck to the other three.
    """
    return [ratio for i, held_out in enumerate(rounds)
            for ratio in log_ratios([held_out], this, fastest(rounds[:i] + rounds[i + 1:]))]


def share(log_ratio: float) -> float:
    return 1 - math.exp(-max(log_ratio, 0))


def least_ratio(rounds: list[Round], this: str, rival: str, tail: float) -> float:
    """A lower bound of the log ratio of their times."""
    ratios = log_ratios(rounds, this, rival)
    if len(ratios) >= RANKED_ROUNDS:
        return lower_bound(ratios, tail)
    # Every allocator's runs show the noise, unless these two are noisier than the rest.
    pooled = statistics.mean(statistics.variance(log_ratios(rounds, *two))
                             for two in itertools.combinations(rounds[0], 2))
    error = math.sqrt(max(pooled, statistics.variance(ratios)) / len(ratios))
    freedom = (len(ratios) - 1) * (len(rounds[0]) - 1)
    return statistics.mean(ratios) - student_quantile(tail, freedom) * error


def loss(rounds: list[Round], this: str) -> Loss:
    """Needs MIN_ROUNDS rounds or more, the first so many with every allocator."""
    rivals = [name for name in rounds[0] if name != this]
    # Any one rival can convict, so they share the tail; to acquit, it must hold against all.
    low = share(max(least_ratio(rounds, this, rival, TAIL / len(rivals)) for rival in rivals))
    high = share(max(-least_ratio(rounds, rival, this, TAIL) for rival in rivals))
    lost = share(centre(held_out_ratios(rounds, this)))
    return Loss(min(max(lost, low), high), low, high)


def still_to_time(rounds: list[Round], allocators: list[str]) -> list[str]:
    """Who runs in the next round: nobody once all are settled, and never a settled loser."""
    if len(rounds) < SETTLING_ROUNDS:
        return allocators
    losses = {name: loss(rounds, name) for name in allocators if name in rounds[-1]}
    if all(each.settled for each in losses.values()):
        return []
    return [name for name, each in losses.items() if not (each.guilty and each.settled)]
