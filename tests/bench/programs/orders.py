# SPDX-License-Identifier: GPL-2.0
"""Decodes, groups and encodes a file of JSON orders, a page at a time."""

import itertools
import json
import sys

ORDERS_PER_PAGE = 200
PASSES = 2


def summarise(lines: list[str]) -> int:
    by_city: dict[str, list[dict]] = {}
    for order in map(json.loads, lines):
        by_city.setdefault(order["customer"]["city"], []).extend(order["items"])
    return len(json.dumps(by_city))


def main() -> None:
    total = 0
    for _ in range(PASSES):
        with open(sys.argv[1]) as orders:
            while page := list(itertools.islice(orders, ORDERS_PER_PAGE)):
                total += summarise(page)
    print(total)


if __name__ == "__main__":
    main()
