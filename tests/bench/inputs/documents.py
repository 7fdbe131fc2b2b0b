# SPDX-License-Identifier: GPL-2.0
"""Text, documents and records."""

import itertools
import json
import random
import string
import subprocess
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


def write_files(path: Path, rng: random.Random, files: int) -> None:
    lines = list(itertools.islice(sentences(rng), 50000))
    for number in range(files):
        file = path / f"folder-{number % 40}" / f"file-{number}.txt"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("\n".join(rng.choices(lines, k=rng.randint(20, 600))) + "\n")


def write_markdown(path: Path, rng: random.Random, sections: int) -> None:
    lines = list(itertools.islice(sentences(rng), 20000))
    form = ("## {}\n\n{} *{}* and [{}](#top).\n{} `{}`\n\n- {}\n- **{}**\n  1. {}\n\n> {}\n\n"
            "```\n{}\n```\n\n")
    path.write_text("".join(form.format(*rng.choices(lines, k=11)) for _ in range(sections)))


def write_page(path: Path, rng: random.Random, sections: int) -> None:
    lines = list(itertools.islice(sentences(rng), 20000))
    form = ('<div class="part"><h2>{}</h2><p>{} <b>{}</b> <a href="#top">{}</a><ul><li>{}<li>{}'
            "</ul><table><tr><td>{}<td>{}</table></div>\n")
    path.write_text("<!DOCTYPE html><title>page</title><body>\n" + "".join(
        form.format(*rng.choices(lines, k=8)) for _ in range(sections)))


def write_manual(path: Path, rng: random.Random, sections: int) -> None:
    text = sentences(rng)
    form = ".SH {}\n{}\n{}\n.B {}\n.TP\n.I {}\n{}\n{}\n.PP\n{}\n"
    path.write_text(".TH MANUAL 1\n" + "".join(
        form.format(*itertools.islice(text, 8)) for _ in range(sections)))


def write_pdf(path: Path, rng: random.Random, pages: int) -> None:
    """Each page has text in a standard font, and links."""
    lines = list(itertools.islice(sentences(rng), 20000))
    kids = " ".join(f"{4 + 2 * page} 0 R" for page in range(pages))
    objects = ["<< /Type /Catalog /Pages 2 0 R >>",
               f"<< /Type /Pages /Kids [{kids}] /Count {pages} >>",
               "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>"]
    for page in range(pages):
        text = "".join(f"({line}) ' " for line in rng.choices(lines, k=50))
        text = f"BT /F1 9 Tf 14 TL 40 780 Td {text}ET"
        links = " ".join(f"<< /Subtype /Link /Rect [40 {y} 90 {y + 9}] "
                         f"/Dest [{4 + 2 * rng.randrange(pages)} 0 R /Fit] >>"
                         for y in range(100, 700, 100))
        objects += [f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Annots [{links}] "
                    f"/Contents {5 + 2 * page} 0 R /Resources << /Font << /F1 3 0 R >> >> >>",
                    f"<< /Length {len(text)} >>\nstream\n{text}\nendstream"]
    parts = ["%PDF-1.4\n", *(f"{n} 0 obj\n{each}\nendobj\n" for n, each in enumerate(objects, 1))]
    *offsets, end = itertools.accumulate(map(len, parts))
    path.write_text("".join([
        *parts, f"xref\n0 {len(parts)}\n0000000000 65535 f \n",
        *(f"{offset:010} 00000 n \n" for offset in offsets),
        f"trailer << /Size {len(parts)} /Root 1 0 R >>\nstartxref\n{end}\n%%EOF\n"]))


def write_messages(path: Path, rng: random.Random, messages: int) -> None:
    """A translation, and a newer template in which one message in ten has changed."""
    text = sentences(rng)
    old = [f"{next(text)} {number}" for number in range(messages)]
    new = [line if rng.randrange(10) else f"new {line}" for line in old]
    header = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n"\n\n'
    path.mkdir()
    (path / "old.po").write_text(header + "".join(
        f'msgid "{line}"\nmsgstr "{next(text)}"\n\n' for line in old))
    (path / "new.pot").write_text(header + "".join(
        f'msgid "{line}"\nmsgstr ""\n\n' for line in new))


def write_sales(path: Path, rng: random.Random, rows: int) -> None:
    path.write_text("".join(f"shop-{row // 5000}\titem-{rng.randrange(3000)}\t"
                            f"{rng.randrange(10**4)}\n" for row in range(rows)))


def write_contacts(path: Path, rng: random.Random, records: int) -> None:
    text = sentences(rng)
    path.write_text("".join(f"Id: {number}\nName: {next(text)[:20]}\nAge: {rng.randint(18, 90)}\n"
                            f"City: city-{rng.randrange(100)}\nNote: {next(text)}\n\n"
                            for number in range(records)))


def write_map(path: Path, rng: random.Random, ways: int) -> None:
    """OpenStreetMap's data, in its format of one object a line."""
    nodes = (f"n{n} v1 x{rng.uniform(8, 9):.6f} y{rng.uniform(48, 49):.6f}\n"
             for n in range(1, 5 * ways + 1))
    roads = (f"w{w + 1} v1 Thighway=residential,name=road-{rng.randrange(9000)} N"
             + ",".join(f"n{5 * w + n}" for n in range(1, 6)) + "\n" for w in range(ways))
    path.write_text("".join([*nodes, *roads]))
