# SPDX-License-Identifier: GPL-2.0
"""The page in a real browser, pprof's format in the real pprof, and the others by their rules."""

import html
import json
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import MEMPERF, NASTY, WORKLOADS, assert_harmless, assert_refused, execute, succeed

FORMATS = "text json html pprof folded trace".split()
MARKUP = """</script><!--<script>document.title="run"</script><img src=x onerror='alert(1)'>;"&\n"""


@pytest.fixture
def hostile(slowed):
    """Every text of the user's holds markup, quotes, separators, escapes and bad UTF-8."""
    text = f"CAST(x'{(MARKUP.encode() + NASTY).hex()}' AS TEXT)"
    return slowed.edited(f"""
        UPDATE symbols SET function = {text}, file = {text}; UPDATE binaries SET path = {text};
        UPDATE arguments SET text = {text}; UPDATE threads SET name = {text};
        UPDATE processes SET name = {text}, settings = 'GLIBC_TUNABLES=' || {text};
        UPDATE run SET host = {text}""")


def export(form, *recordings):
    succeed(MEMPERF, "report", "--format", form, "-o", f"out.{form}", *(r.path for r in recordings))
    return Path(f"out.{form}").resolve()


def browse(page, then=""):
    """The body once the script has run, and @then after it."""
    page.write_text(page.read_text().replace("</body>", f"<script>{then}</script></body>"))
    result = execute("chromium", "--headless", "--disable-gpu", "--no-first-run", "--disable-sync",
                     "--disable-background-networking", "--disable-component-update",
                     "--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir=browser",
                     "--enable-logging=stderr", *["--no-sandbox"] * (not os.geteuid()),
                     "--dump-dom", page.as_uri())
    assert result.returncode == 0 and ":CONSOLE" not in result.stderr, result.stderr
    return result.stdout[result.stdout.index("<body>"):result.stdout.index('<script id="data"')]


def shown(body):
    return set(re.findall(r'<section id="(\w+)"(?![^>]*hidden)', body))


def frames(body):
    return re.findall(r'<button class="frame".*?>([^<]*)</button>', body, re.S)


def test_the_page_shows_the_findings_and_refers_to_nothing_else(slowed):
    page = export("html", slowed)
    assert not re.search(r"https?:|src=|href=|url\(|@import", page.read_text())
    body = browse(page)
    assert shown(body) >= {"causes", "advice", "flame", "timeline"}
    assert "SLOWED" in body and slowed.report["advice"][0]["line"] in body and "<rect" in body
    assert slowed.report["causes"][0]["sites"][0]["function"] in map(html.unescape, frames(body))


def test_a_click_zooms_the_flame_graph(stored):
    page = export("html", stored("phased.three"))
    assert {"churn", "refault"} <= set(frames(browse(page)))
    zoomed = frames(browse(page, """[...document.querySelectorAll(".frame")]
                                    .find(frame => frame.textContent == "churn").click()"""))
    assert "churn" in zoomed and "main" in zoomed and "refault" not in zoomed


def test_a_contended_line_is_drawn_byte_by_byte(stored):
    recording = stored("recycled_counters.glibc")
    body = browse(export("html", recording))
    parties = [party for line in recording.report["lines"] for party in line["threads"]]
    assert [bool(party["writes"]) for party in parties] == [True, True]
    assert re.findall(r'class="written" title="byte (\d+)"', body) == [
        str(offset) for party in parties for offset in party["writes"]]


def test_the_page_of_a_run_with_nothing_to_show(record):
    body = browse(export("html", record("true")))
    assert "UNKNOWN" in body and not shown(body) & {"causes", "advice", "flame"}


def test_users_text_stays_text_on_the_page(hostile):
    body = browse(export("html", hostile, hostile))
    assert "runs" in shown(body) and "&lt;img src=x" in body
    assert not re.search("<img|<script", re.sub(r'title="[^"]*"', "", body))


def pprof(*arguments):
    return succeed("go", "tool", "pprof", *arguments, env={"HOME": os.getcwd()})


def test_pprof_reads_a_value_type_for_each_cause(slowed):
    report, path = slowed.report, export("pprof", slowed)
    types = re.search(r"Samples:\n(.*)", pprof("-raw", path))[1]
    assert set(re.findall(r"(\w+)/nanoseconds", types)) == {"lost",
                                                            *(c["id"] for c in report["causes"])}
    for name, share in ("lost", report["lost"]), ("refaults", report["causes"][0]["lost"]):
        top = pprof("-top", "-unit=us", f"-sample_index={name}", path)
        assert float(re.search(r"of ([\d.]+)us total", top)[1]) == pytest.approx(
            1e6 * share * report["wall_seconds"], rel=1e-3)
    site = report["causes"][0]["sites"][0]
    assert f"sites.cpp:{site['line']}" in pprof("-top", "-lines", path)


def test_folded_stacks_add_up_to_the_loss(slowed):
    stacks = [line.rpartition(" ") for line in export("folded", slowed).read_text().splitlines()]
    assert len({stack for stack, _, _ in stacks}) == len(stacks)
    assert sum(int(weight) for _, _, weight in stacks) == pytest.approx(
        1e6 * slowed.report["lost"] * slowed.report["wall_seconds"], rel=1e-3)
    heaviest = max(stacks, key=lambda each: int(each[2]))[0].split(";")
    assert "main" in heaviest[:-1] and heaviest[-1] == "[refaults]"


def test_the_trace_follows_the_trace_event_format(record):
    recording = record(WORKLOADS / "children_in_turn", "0.5")
    events = json.loads(export("trace", recording).read_text())["traceEvents"]
    named = {(e["pid"], e["tid"]) for e in events if (e["ph"], e["name"]) == ("M", "thread_name")}
    ends = {}
    assert {event["ph"] for event in events} == {"M", "X", "C"}
    for event in events:
        track = event["pid"], event["tid"]
        assert all(type(each) is int and 0 <= each < 1 << 31 for each in track)
        if event["ph"] == "C":
            assert event["ts"] >= 0 and all(value >= 0 for value in event["args"].values())
        elif event["ph"] == "X":
            assert track in named and event["ts"] >= ends.get(track, 0) and event["dur"] >= 0
            ends[track] = event["ts"] + event["dur"]
    assert max(ends.values()) == pytest.approx(1e6 * recording.report["wall_seconds"], rel=0.01)
    assert "refaults" in {event["name"] for event in events}


def test_users_text_stays_text_in_the_other_formats(hostile, slowed):
    folded = export("folded", hostile).read_text()
    assert_harmless(folded + pprof("-raw", export("pprof", hostile)).replace("\t", " "))
    assert folded and all(frame.startswith(("</script>", "[", "script>"))
                          for line in folded.splitlines() for frame in line.split(";"))
    assert MARKUP in json.loads(export("trace",
                                       hostile).read_text())["traceEvents"][2]["args"]["name"]
    for command in (["report"], ["report", hostile.path], ["diff", slowed.path], ["trace"],
                    ["whatif"],
                    ["whatif", "--site=1", "--remove"],
                    ["trace", "--sql=SELECT name FROM threads"]):
        assert_harmless(succeed(MEMPERF, *command, hostile.path))


@pytest.mark.parametrize("form", FORMATS)
def test_a_failed_export_leaves_the_file_as_it_was(slowed, form):
    Path("out").write_text("old")
    assert_refused(execute("prlimit", "--fsize=20", MEMPERF, "report", "--format", form, "-o",
                           "out",
                           slowed.path), 1, "cannot write out")
    assert [path.read_text() for path in Path().iterdir()] == ["old"]


def test_a_stripped_program_shows_module_and_offset(record, program):
    succeed("strip", shutil.copy(program("phased.c"), "bare"))
    assert re.search(r";bare\+0x[0-9a-f]+;\[refaults\]",
                     export("folded", record("./bare", "refault:200")).read_text())


def test_a_log_that_is_named_as_standard_output_is_added_to(slowed):
    Path("log").write_text("old\n")
    succeed("sh", "-c", f"exec >>log; {MEMPERF} report -o /dev/stdout {slowed.path}; echo new")
    assert re.fullmatch("old\nmemperf: .*\nnew\n", Path("log").read_text(), re.S)
