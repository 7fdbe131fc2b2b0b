# SPDX-License-Identifier: GPL-2.0
"""The manual has no placeholder left in it, and its links lead somewhere."""

import re
from pathlib import Path

from harness import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "Documentation").glob("*.md"))]
MAN_PAGES = sorted((ROOT / "Documentation/man").glob("*.1"))

# A line that is one word in capitals or an ellipsis, or that has a note to the writer in it.
PLACEHOLDER = re.compile(r"^\s*([A-Z_]{3,}|\.\.\.)\s*$|\b(TODO|TBD|FIXME|XXX|PLACEHOLDER)\b")


def placeholders(page):
    return [line for line in page.read_text().splitlines() if PLACEHOLDER.search(line)]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    """As GitHub derives them from the headings."""
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)}


def broken_links(page):
    def resolves(link):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        return target.exists() and (not anchor or anchor in anchors(target))

    links = re.findall(r"\]\(([^)]+)\)", re.sub(r"`[^`]*`", "", prose(page)))
    return [link for link in links if "://" not in link and not resolves(link)]


def test_no_page_has_a_placeholder():
    assert {page.name: found for page in PAGES + MAN_PAGES if (found := placeholders(page))} == {}


def test_every_link_resolves():
    assert {page.name: found for page in PAGES if (found := broken_links(page))} == {}


def test_a_faulty_page_is_noticed():
    page = Path("page.md")
    page.write_text("# The `top` command\n```\nEXAMPLE\n# comment\n```\n"
                    "[a](#the-top-command) [b](page.md) [c](gone.md) [d](page.md#comment)\n")
    assert placeholders(page) == ["EXAMPLE"]
    assert broken_links(page) == ["gone.md", "page.md#comment"]
