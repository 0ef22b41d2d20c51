"""Log text stays text, and secrets stay masked, in every format."""

import html
import json
import re

import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len

from logscope.api import Report
from logscope.errors import Notice
from logscope.reports.incidents import FORMATS
from logscope.reports.render import render_report
from logscope.store.marks import Mark
from logscope.testing import Clock, make_log

MARKUP = [
    r"bad path [/srv/in] [/ [bold]x [a=] \[",
    "<script>alert(1)</script> <img src=x onerror=alert(1)> &amp;",
    "![x](http://example.invalid/a.png) **bold** _it_ ~~gone~~ www.example.invalid @team #12",
    "``` `` ` | a | {{ 7 * 7 }} # heading #",
]


@pytest.fixture
def render(incident_at):
    def render(format, *lines, at=0, name="app.log", **options):
        clock = Clock()
        log = make_log([*clock.lines("INFO ok", times=150), *clock.lines(lines[0]), *lines[1:]], name=name)
        incident = incident_at(log, 150, line=151 + at)
        notes = [Mark(150, 150, log.record(150).message)]
        return render_report(format, log, Report(len(log), (incident,)), notes=notes, **options)

    return render


@pytest.mark.parametrize("format", FORMATS)
def test_no_control_character_gets_through(render, format):
    out = render(
        format, "\x1b[31mERROR\x1b[0m disk full\x1b[K\x1b[2J\x1b]0;hi\a \x9b2J \x08 \u202e", name="a\x1b[2J.log"
    )

    assert "disk full" in out
    assert "0;hi" not in out
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]", out)


@pytest.mark.parametrize("format", FORMATS)
def test_a_progress_bar_shows_its_last_state(render, format):
    out = render(format, "ERROR pull failed", "fetch 10\rfetch 55\rfetch 100", at=1)

    assert "fetch 100" in out
    assert "fetch 55" not in out


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    "line",
    [
        "ERROR login password=hunter2",
        "ERROR login pass\x1b[0mword=hunter2",
        "ERROR postgres://app:hunter2@db/shop",
        "ERROR " + "x " * 470 + "https://app:hunter2" + "2" * 80 + "@db",
    ],
    ids=["plain", "split-by-colour", "url", "across-the-cut"],
)
def test_secrets_are_masked(render, format, line):
    assert "hunter" not in render(format, line)


@pytest.mark.parametrize("format", FORMATS)
def test_a_private_key_is_masked_even_where_the_excerpt_starts_inside_it(render, format):
    body = ["Zm9vQmFy" * 8] * 12
    key = ["-----BEGIN PRIVATE KEY-----", *body, "Zm9vEnd=", "-----END PRIVATE KEY-----"]

    assert "Zm9v" not in render(format, "ERROR bad key", *key, at=12)


@pytest.mark.parametrize("format", FORMATS)
def test_a_huge_line_is_clipped_with_a_marker(render, format):
    out = render(format, "ERROR " + 'a "b [c ' * 600_000)

    assert len(out) < 80_000
    assert "…" in out or "\\u2026" in out


@pytest.mark.parametrize("width", [40, 80])
def test_text_wraps_by_terminal_cells(render, width):
    out = render("text", "ERROR " + "注文を保存しました 🟢 took 9µs " * 12 + "注" * 90, width=width)

    assert max(map(cell_len, out.splitlines())) <= width


def test_text_shows_markup_as_it_is(render):
    assert render("text", f"WARN {MARKUP[0]}").count(MARKUP[0]) == 5


@pytest.mark.parametrize("message", MARKUP)
def test_markdown_renders_log_text_literally(render, message):
    page = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(render("markdown", f"WARN {message}"))
    tags = set(re.findall(r"<(\w+)", page))
    prose = re.sub(r"<code.*?</code>", "", page, flags=re.DOTALL)

    assert tags <= {"h1", "h2", "h3", "p", "ul", "li", "strong", "code", "pre"}
    assert html.unescape(re.sub(r"<[^>]+>", "", page)).count(message) == 8
    assert not re.search(r"[@#]|www\.|://", prose)


def test_github_annotations_cannot_be_forged(render):
    out = render("github", "ERROR 100%0A::add-mask::x ##[error]y", "::stop-commands::z", at=1, name="a,line=9::b.log")

    [line] = out.splitlines()
    command, properties, message = re.fullmatch(r"::(\w+) (.*?)::(.*)", line).groups()
    assert command == "error"
    assert [pair.partition("=")[0] for pair in properties.split(",")] == ["file", "line", "title"]
    assert "100%250A" in message
    assert "##[" not in line


def test_the_line_shown_may_lie_inside_a_trace(render):
    trace = ["x.Boom: no", *["\tat x.A.run(A.java:9)"] * 30, "Caused by: x.DiskFull"]

    assert "│ Caused by: x.DiskFull" in render("text", "ERROR pay failed", *trace, at=32)
    assert "> 183  Caused by: x.DiskFull" in render("markdown", "ERROR pay failed", *trace, at=32)


@pytest.mark.parametrize(
    ("cause", "complete"), [({}, True), ({"unreadable": True}, False), ({"unfinished": True}, False)]
)
def test_json_says_whether_the_scan_was_complete(read_text, cause, complete):
    report = Report(1, (), notices=(Notice("something happened", **cause),))

    assert json.loads(render_report("json", read_text("INFO started\n"), report))["complete"] is complete
