# SPDX-License-Identifier: GPL-2.0
"""Writes one seeded input for the real programs: generate.py DIRECTORY/NAME."""

import itertools
import json
import random
import shutil
import string
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Iterator

VOCABULARY = 20000


def sentences(rng: random.Random) -> Iterator[str]:
    """Lines of made-up words, whose frequencies follow Zipf's law as a real text's do."""
    words = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 12)))
             for _ in range(VOCABULARY)]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, VOCABULARY + 1)))
    while True:
        yield " ".join(rng.choices(words, cum_weights=weights, k=rng.randint(4, 14)))


def write_text(path: Path, rng: random.Random, lines: int) -> None:
    path.write_text("\n".join(itertools.islice(sentences(rng), lines)) + "\n")


def write_orders(path: Path, rng: random.Random, orders: int) -> None:
    text = sentences(rng)
    with path.open("w") as out:
        for number in range(orders):
            customer = {"name": next(text)[:20], "city": f"city-{rng.randrange(100)}"}
            items = [{"sku": rng.randrange(10**6), "cents": rng.randrange(10**4),
                      "tags": next(text).split()[:3]} for _ in range(rng.randint(1, 6))]
            print(json.dumps({"id": number, "customer": customer, "items": items}), file=out)


def write_catalogue(path: Path, rng: random.Random, books: int) -> None:
    text = sentences(rng)
    with path.open("w") as out:
        print("<catalogue>", file=out)
        for number in range(books):
            print(f'<book id="b{number}" year="{rng.randint(1900, 2020)}">'
                  f"<title>{next(text)}</title><note>{next(text)}</note></book>", file=out)
        print("</catalogue>", file=out)


def write_picture(path: Path, rng: random.Random, side: int) -> None:
    path.write_bytes(b"P6 %d %d 255\n" % (side, side) + rng.randbytes(3 * side * side))


def write_history(path: Path, rng: random.Random, commits: int) -> None:
    """A bare git repository, each of whose commits rewrites a few lines of one file."""
    text = sentences(rng)
    files = [list(itertools.islice(text, 800)) for _ in range(40)]
    stream = []
    for second in range(commits):
        number = rng.randrange(len(files))
        lines = files[number]
        for line in rng.sample(range(len(lines)), 10):
            lines[line] = next(text)
        content = "\n".join(lines)
        stream.append(f"commit refs/heads/main\ncommitter bench <> {second} +0000\ndata 0\n"
                      f"M 644 inline file-{number}\ndata {len(content)}\n{content}\n")
    env = {"PATH": "/usr/bin", "GIT_DIR": str(path), "GIT_CONFIG_NOSYSTEM": "1"}
    subprocess.run(["git", "init", "-q", "--bare", "--template=", "-b", "main"],
                   env=env, check=True)
    subprocess.run(["git", "fast-import", "--quiet"], input="".join(stream).encode(),
                   env=env, check=True)


# Sized so that the programs which read them run for about a second.
INPUTS = {
    "short.txt": (write_text, 110000),
    "long.txt": (write_text, 900000),
    "orders.jsonl": (write_orders, 22000),
    "catalogue.xml": (write_catalogue, 3200),
    "picture.ppm": (write_picture, 1600),
    "history.git": (write_history, 550),
}


def main() -> None:
    if len(sys.argv) != 2 or Path(sys.argv[1]).name not in INPUTS:
        sys.exit(f"usage: generate.py DIRECTORY/NAME, with NAME one of {', '.join(INPUTS)}")
    path = Path(sys.argv[1])
    write, size = INPUTS[path.name]
    path.parent.mkdir(parents=True, exist_ok=True)
    # An interrupted run must not leave half an input under the final name.
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch, path.name)
        write(draft, random.Random(path.name), size)
        if path.is_dir():
            shutil.rmtree(path)
        draft.replace(path)


if __name__ == "__main__":
    main()
