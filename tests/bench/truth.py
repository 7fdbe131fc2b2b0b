# SPDX-License-Identifier: GPL-2.0
"""Ground truth: times an entry under every allocator, a round at a time, and keeps the timings."""

import json
import math
import random
import statistics
from pathlib import Path

import losses
import storage
from losses import Loss, Round
from runner import RunFailed, measure_run
from suite import ALLOCATORS, Entry

# Bounds the statistics' own time, which grows with the cube of the rounds.
MAX_ROUNDS = 30
# Two runs of one program differ by about 7% on a busy host, even at the same pace.
CONTROL_TOLERANCE = 0.10
# A program's time goes as the pace to about minus this power. Its own runs say how it differs,
USUAL_SENSITIVITY = 0.6
# and outweigh that figure once the squares of their log paces add up to this.
SENSITIVITY_PRIOR = 0.2

# A round as it is stored: its runs in order, each an "allocator" and the fields of a Usage.
# The first and the last are of one allocator, and are the control.
Runs = list[dict]


def rounds_file(entry: Entry) -> Path:
    return storage.directory(entry) / "rounds.json"


def stored(entry: Entry) -> list[Runs]:
    path = rounds_file(entry)
    try:
        return json.loads(path.read_text())
    except FileNotFoundError:
        return []
    except ValueError as error:
        raise RunFailed(f"{path} is damaged ({error}): run with --refresh") from error


def true_losses(rounds: list[Round]) -> dict[str, Loss]:
    """Empty if the rounds are too few."""
    enough = len(rounds) >= losses.MIN_ROUNDS
    return {name: losses.loss(rounds, name) for name in ALLOCATORS if enough}


def is_quiet(runs: Runs) -> bool:
    return abs(math.log(runs[0]["wall_seconds"] / runs[-1]["wall_seconds"])) <= CONTROL_TOLERANCE


def wall_seconds(runs: Runs) -> Round:
    return {name: statistics.geometric_mean(times) for name in ALLOCATORS
            if (times := [run["wall_seconds"] for run in runs if run["allocator"] == name])}


def sensitivity(runs: Runs) -> float:
    """By regression within each allocator, lest a true loss be taken for a change of pace."""
    products, squares = USUAL_SENSITIVITY * SENSITIVITY_PRIOR, SENSITIVITY_PRIOR
    for name in {run["allocator"] for run in runs}:
        own = [run for run in runs if run["allocator"] == name]
        mean = statistics.mean(math.log(run["pace"]) for run in own)
        for run in own:
            products -= (math.log(run["pace"]) - mean) * math.log(run["wall_seconds"])
            squares += (math.log(run["pace"]) - mean) ** 2
    return max(0, products / squares)


def at_one_pace(rounds: list[Runs]) -> list[Runs]:
    """As if every run had had the pace of the median one."""
    runs = [run for each in rounds for run in each]
    if not runs:
        return []
    power, usual = sensitivity(runs), statistics.median(run["pace"] for run in runs)
    return [[run | {"wall_seconds": run["wall_seconds"] * (run["pace"] / usual) ** power}
             for run in each] for each in rounds]


def quiet_rounds(entry: Entry) -> list[Round]:
    return [wall_seconds(runs) for runs in at_one_pace(stored(entry)) if is_quiet(runs)]


def median_seconds(rounds: list[Round], allocator: str) -> float:
    return statistics.median(each[allocator] for each in rounds if allocator in each)


def still_to_time(entry: Entry) -> list[str]:
    return losses.still_to_time(quiet_rounds(entry), list(ALLOCATORS))


def add_round(entry: Entry) -> None:
    order = still_to_time(entry)
    random.shuffle(order)
    runs = [{"allocator": name, **measure_run(entry, name)._asdict()}
            for name in [*order, order[0]]]
    storage.save_json(rounds_file(entry), [*stored(entry), runs])


def doubt(entry: Entry) -> float:
    """The largest loss that an unsettled pair may have."""
    true = true_losses(quiet_rounds(entry))
    return max((loss.high for loss in true.values() if not loss.settled), default=1)


def sweep(entries: list[Entry], limit: int) -> list[Entry]:
    """Who gets a round next: the unsettled that have had the fewest, if fewer than @limit.

    Dropped rounds count, or an entry that is always noisy would take all the time.
    """
    tried = [(count, entry) for entry in entries
             if (count := len(stored(entry))) < limit and still_to_time(entry)]
    fewest = min((count for count, _ in tried), default=0)
    return sorted((entry for count, entry in tried if count == fewest), key=doubt, reverse=True)
