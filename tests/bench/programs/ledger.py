# SPDX-License-Identifier: GPL-2.0
"""Keeps a ledger, settles most of it in random order, refills it and audits it."""

import random

ENTRIES = 40000
KEPT = ENTRIES // 8
PERIODS = 3
AUDITS = 8


def audit(ledger: list[tuple[str, float, list[int]]]) -> float:
    return sum(len(payee) + amount + parts[0] for payee, amount, parts in ledger)


def main() -> None:
    rng = random.Random(1)
    ledger: list[tuple[str, float, list[int]]] = []
    total = 0.0
    for period in range(PERIODS):
        numbers = range(period * ENTRIES + len(ledger), (period + 1) * ENTRIES)
        ledger += [(f"payee-{n}", n / 100, [n + 1, n + 2]) for n in numbers]
        total += sum(audit(ledger) for _ in range(AUDITS))
        rng.shuffle(ledger)
        del ledger[KEPT:]
    print(total)


if __name__ == "__main__":
    main()
