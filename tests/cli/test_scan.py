import json
import os
import pty
import subprocess
from pathlib import Path

import jsonschema
import pytest

import logscope
from logscope.store.marks import Mark, save_mark
from logscope.testing import Clock

SCHEMA = json.loads((Path(__file__).parents[2] / "docs/report.schema.json").read_text())


def test_text_names_the_place_shows_the_line_and_gives_the_reason(run, app_log, flag):
    result = run("scan", app_log, *flag)

    assert result.status == 0
    assert "app.log:201" in result.out
    assert "cause  boom in checkout" in result.out
    assert "it says boom" in result.out
    assert max(map(len, result.out.splitlines())) <= 80


def test_verbose_adds_the_line_as_written_and_names_the_detector(run, app_log, flag):
    out = run("scan", app_log, *flag, "--verbose").out

    assert "│ 2025-03-04T10:03:20.000+00:00 ERROR boom in checkout" in out
    assert "flag  it says boom" in out


def test_a_healthy_log_is_said_to_be_so(run, write):
    result = run("scan", write("ok.log", Clock().lines("INFO served request {n}", times=500)), "--fail-on", "low")

    assert (result.status, result.err) == (0, "")
    assert "No incidents" in result.out


@pytest.mark.parametrize("format", ["text", "json", "markdown", "html", "github"])
def test_an_empty_file_is_a_log_with_no_records(run, write, format):
    result = run("scan", write("empty.log", []), "--format", format)

    assert (result.status, result.err) == (0, "")


def test_json_follows_the_published_schema(run, app_log, write, flag):
    timeless = write("build.log", ["compiling", "boom"])
    for path in (app_log, timeless):
        report = json.loads(run("scan", path, *flag, "--format", "json").out)

        jsonschema.validate(report, SCHEMA)
        assert report.keys() == SCHEMA["properties"].keys()
        assert report["incidents"][0].keys() == SCHEMA["$defs"]["incident"]["properties"].keys()


@pytest.mark.parametrize(("score", "level", "status"), [(0.95, "high", 1), (0.35, "high", 0), (0.35, "low", 1)])
def test_fail_on_sets_the_status(run, app_log, flag, score, level, status):
    assert run("scan", app_log, *flag, "--set", f"flag.score={score}", "--fail-on", level).status == status


@pytest.fixture
def two_failures(write):
    clock = Clock()
    lines = clock.lines("INFO tick", times=500) + clock.lines("ERROR boom in checkout")
    return write("two.log", lines + clock.lines("INFO tick", times=5000) + clock.lines("WARN disk went boom"))


def test_top_counts_what_it_leaves_out(run, two_failures, flag):
    report = json.loads(run("scan", two_failures, *flag, "--top", 1, "--format", "json").out)

    assert (len(report["incidents"]), report["omitted"]) == (1, 1)


def test_a_filter_keeps_the_incidents_that_it_matches(run, two_failures, flag):
    report = json.loads(run("scan", two_failures, *flag, "--filter", "disk", "--format", "json").out)

    assert [(incident["rank"], incident["line"]) for incident in report["incidents"]] == [(1, 5502)]


def test_a_missing_path_is_named_and_the_others_are_read(run, app_log, flag):
    result = run("scan", "gone.log", app_log, *flag, "--fail-on", "low")

    assert result.status == 2
    assert "app.log:201" in result.out
    assert len(result.err.splitlines()) == 1
    assert "gone.log" in result.err


def test_nothing_readable_is_never_reported_as_healthy(run):
    result = run("scan", "gone.log")

    assert (result.status, result.out) == (2, "")


def test_secrets_are_masked_unless_that_is_turned_off(run, app_log, flag):
    assert "hunter2" not in run("scan", app_log, *flag).out
    assert "hunter2" in run("scan", app_log, *flag, "--no-mask").out


def test_the_output_file_picks_the_format(run, app_log):
    run("scan", app_log, "-o", "report.html")

    assert Path("report.html").read_text().lstrip().startswith("<!doctype html>")


@pytest.mark.parametrize("command", ["scan", "parse", "templates"])
@pytest.mark.parametrize("path", ["app.log", "."])
def test_the_output_never_replaces_a_log(run, app_log, command, path):
    before = Path(app_log).read_bytes()

    assert run(command, path, "-o", f"./{app_log}").status == 2
    assert Path(app_log).read_bytes() == before


def test_a_baseline_makes_a_message_known(run, write):
    def lines(*rare):
        clock = Clock()
        return clock.lines("INFO tick", times=2000) + clock.lines(*rare, times=5) + clock.lines("INFO tick", times=200)

    def reasons(*arguments):
        report = json.loads(run("scan", "today.log", "--detector", "new", "--format", "json", *arguments).out)
        return [reason["text"] for incident in report["incidents"] for reason in incident["reasons"]]

    write("today.log", lines("WARN cache is rebuilding"))
    write("other.log", lines("INFO tick"))

    assert reasons("--baseline", "other.log")
    assert not reasons("--baseline", "today.log")
    assert reasons("--baseline-until", "10:20", "--timezone", "UTC")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--baseline", "gone.log"], "gone.log"),
        (["--baseline-until", "2020-01-01 10:00"], "No record is older"),
        (["--format", "markdwn"], "Did you mean markdown?"),
        (["--detector", "nope"], "No detector named 'nope'"),
        (["--miner", "nope"], "No miner named 'nope'"),
        (["--model", "nope"], "not a model"),
        (["--timezone", "Mars/Base"], "Mars/Base"),
        (["--since", "teatime"], "teatime"),
        (["--plugin", "gone.py"], "gone.py"),
        (["--set", "nonsense"], "DETECTOR.OPTION=VALUE"),
    ],
)
def test_a_bad_option_is_explained(run, app_log, arguments, message):
    result = run("scan", app_log, *arguments)

    assert (result.status, result.out) == (2, "")
    assert message in result.err


def test_timings_go_to_stderr(run, app_log, flag):
    result = run("scan", app_log, *flag, "--timings", "--format", "json")

    assert json.loads(result.out)["records"] == 301
    assert any(line.endswith("  flag") and " ms " in line for line in result.err.splitlines())


def test_a_bare_path_without_a_terminal_is_scanned(run, app_log, flag):
    assert run(app_log, *flag).out == run("scan", app_log, *flag).out


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_a_terminal_gets_colour_unless_it_is_refused(app_log, flag, no_color, coloured):
    ours, theirs = pty.openpty()
    environment = os.environ | {"NO_COLOR": no_color, "TERM": "xterm"}
    subprocess.run(["logscope", "scan", app_log, *flag], stdout=theirs, env=environment, check=True)
    shown = os.read(ours, 65536)
    os.close(ours)
    os.close(theirs)

    assert (b"\x1b[" in shown) == coloured


@pytest.mark.parametrize(
    ("span", "place", "ends", "count"),
    [
        ([], "app.log:11–61", ("request 10 ", "request 60 "), "31 more lines"),
        (["--since", "10:00:30"], "app.log:31–61", ("request 30 ", "request 60 "), "11 more lines"),
        (["--until", "10:00:20"], "app.log:11–21", ("request 10 ", "request 20 "), "request 15 "),
    ],
)
def test_a_note_on_a_range_shows_as_much_of_it_as_was_read(run, app_log, flag, span, place, ends, count):
    save_mark(logscope.read(app_log), Mark(10, 60, "the deploy"))

    [note] = json.loads(run("scan", app_log, *flag, *span, "--format", "json").out)["notes"]

    assert (note["place"], note["text"]) == (place, "the deploy")
    assert ends[0] in note["lines"][0] and ends[1] in note["lines"][-1]
    for format in ("markdown", "html"):
        out = run("scan", app_log, *flag, *span, "--format", format).out
        assert all(text in out for text in (*ends, count))
