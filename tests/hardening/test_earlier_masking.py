"""What was stored with masking version 1 still matches logs whose records, templates or levels have changed since."""

import gzip
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import logscope
from logscope.analysis.baseline.comparison import compare
from logscope.analysis.baseline.profile import Baseline
from logscope.analysis.expected import Expected
from logscope.model_files.folder import open_model
from logscope.models.vocabulary import Vocabulary
from logscope.parsing.base.levels import Level
from logscope.store.marks import load_marks

from .earlier_logs import PLANTED, RECORDS, WRITERS, log_text, records

PLANTED_RECORDS = 30


def lay_out(kind):
    Path("own.log").write_text(log_text(kind))
    Path("planted.log").write_text(log_text(kind, planted=True))
    shutil.copytree(f"masking-1/{kind}", ".", dirs_exist_ok=True)
    return kind


@pytest.fixture(params=[write.__name__ for write in WRITERS])
def kind(request):
    return lay_out(request.param)


def is_planted(log):
    """The planted records are the latest."""
    times = log.columns().time
    return times >= np.unique(times)[-PLANTED_RECORDS]


def hidden_by_stored_marks(log):
    Expected().add("unrelated")
    folder = next(path for path in Path("data-version-1").rglob("*.json") if "unrelated" in path.read_text()).parent
    shutil.copytree("marks", folder, dirs_exist_ok=True)
    expected, columns = Expected(), log.columns()
    assert not expected.problems
    return expected.covers(log, columns.ids, columns.template)


def alarms(path, **stored):
    return [each for each in logscope.scan(path, **stored).incidents if each.severity != "low"]


# Version 1 read no status in a load balancer's lines, so what it stored cannot tell a new 5xx from a usual one.
def can_tell_planted(kind):
    return kind != "balancer"


def test_a_profile_is_quiet_on_its_log_and_finds_a_new_error(kind):
    assert not logscope.scan("own.log", baseline="profile.json").incidents
    if can_tell_planted(kind):
        log = logscope.read("planted.log")
        assert alarms("planted.log", baseline="profile.json")[0].line in log.columns().line[is_planted(log)]


def test_nothing_differs_from_a_profile_but_a_new_error(kind):
    profile = Baseline.load("profile.json")
    assert compare(logscope.read("own.log"), None, profile).changes == ()
    changes = compare(logscope.read("planted.log"), None, profile).changes
    assert {each.kind for each in changes} == ({"new"} if can_tell_planted(kind) else set())


def test_a_model_knows_each_record_of_its_log_and_not_a_new_error(kind):
    log = logscope.read("planted.log")
    vocabulary = Vocabulary.from_json(open_model("model").manifest["vocabulary"])
    unknown = vocabulary.encode(log, np.arange(len(log))).unknown
    # Version 1 stored this NO as a secret and could not match it again, so the model learnt those records as unknown.
    was_unknown = log.texts().str.contains("password: NO").to_numpy()
    assert (unknown == was_unknown)[~is_planted(log)].all()
    assert unknown[is_planted(log)].sum() == PLANTED_RECORDS * can_tell_planted(kind)


def test_a_model_is_quiet_on_its_log(kind):
    findings = [each for incident in alarms("own.log", model="model") for each in incident.findings]
    # The errors of `tagged` are spread over so many templates that they are reported without a model too.
    assert {each.detector for each in findings} <= ({"severity", "new"} if kind == "tagged" else set())


@pytest.mark.parametrize("name", ["journald", "cloudwatch", "cycle_newest_first"])
def test_a_model_of_other_records_or_another_order_finds_a_new_error(name):
    lay_out(name)
    assert any("ledger write failed" in each.title for each in alarms("planted.log", model="model"))


def test_a_mark_hides_its_records_and_no_new_error(kind):
    log = logscope.read("planted.log")
    columns, is_hidden = log.columns(), hidden_by_stored_marks(log)
    firsts = np.unique(columns.time, return_index=True)[1]  # a bare trace is a record under its start line
    errors = [n for n, (level, _) in enumerate(records(kind, planted=True)) if level == "ERROR"]
    # Version 1 had one template for all requests of a method, whatever their status.
    assert is_hidden[firsts[errors]].tolist() == [n < RECORDS or kind in ("access", "balancer") for n in errors]


def hidden_by_a_mark(template, lines):
    Path("marks").mkdir()
    Path("marks/mark.json").write_text(json.dumps({"version": 1, "masking": 1, "project": "/", "template": template}))
    Path("app.log").write_text("".join(f"2025-03-04 10:00:00.000 {line}\n" for line in lines))
    log = logscope.read("app.log")
    assert len(set(log.columns().template)) == 1
    return hidden_by_stored_marks(log).tolist()


def test_a_mark_hides_no_other_record_of_the_template_that_its_records_have_now():
    marked = "INFO cannot load Trip(route=Route(first=north), open=yes)"
    other = "INFO cannot load Trip(route=Route(stops=[east, west]), seats=Seats(free=none))"
    assert hidden_by_a_mark(marked.removeprefix("INFO "), [marked, other, marked]) == [True, False, True]


def test_a_mark_that_holds_a_loggers_name_hides_only_that_loggers_records():
    lines = [f" WARN 1 --- [ main] {logger} : cache cold" for logger in ("s.StockService", ".s.s.Security")]
    assert hidden_by_a_mark(".s.s.Security : cache cold", lines) == [False, True]


def test_a_model_is_shown_the_blank_lines_that_were_records():
    texts = ["INFO 1 --- [ main] s.Shop : starting", "", "INFO 1 --- [ main] s.Shop : ready"] * 5
    lines = (f"2025-03-04T10:00:00.000000000Z {text and f'2025-03-04 10:00:00.000  {text}'}\n" for text in texts)
    Path("app.log").write_text("".join(lines))
    log = logscope.read("app.log")
    vocabulary = Vocabulary([("starting", Level.INFO), ("", Level.NONE), ("ready", Level.INFO)], masking=1)
    ids = np.repeat(np.arange(len(log)), vocabulary.part_counts(log, np.arange(len(log))))
    shown = [vocabulary.text(event) for event in vocabulary.encode(log, ids, in_parts=True).events]
    assert shown == ["starting", "", "ready"] * 5


@pytest.mark.parametrize(
    ("line", "template", "level"),
    [
        ('[GIN] 2025/03/04 - 10:00:01 | 503 |   1.2ms |  10.0.0.1 | GET      "/cart"', 'GET "<PATH>"', Level.NONE),
        ("2025-03-04T10:00:00.000000000Z mysql: [Warning] This is insecure.", "This is insecure.", Level.WARNING),
    ],
)
def test_a_model_knows_a_line_whose_level_or_header_is_now_read_otherwise(line, template, level):
    Path("app.log").write_text(f"{line}\n" * 20)
    vocabulary = Vocabulary([(template, level)], masking=1)
    assert not vocabulary.encode(logscope.read("app.log"), np.arange(20)).unknown.any()


def test_a_document_stored_as_one_record_vouches_for_no_error_that_it_did_not_store():
    lay_out("one_line")
    log = logscope.read("planted.log")
    assert not hidden_by_stored_marks(log)[is_planted(log)].any()
    new = [each for each in compare(log, None, Baseline.load("profile.json")).changes if each.kind == "new"]
    assert PLANTED in [each.template for each in new]
    assert {each.level for each in new} == {"error"}


@pytest.mark.parametrize("name", ["journald", "stern", "journal_export", "postgres", "cloudwatch", "otlp", "array"])
def test_each_note_is_on_the_record_that_holds_its_line(name):
    lay_out(name)
    written = sorted(int(json.loads(path.read_text())["note"]) for path in Path("notes").rglob("*.json"))
    shutil.copytree("notes", "data-version-1/logscope/notes", dirs_exist_ok=True)
    log = logscope.read("own.log")
    starts = np.sort(log.columns().line)
    for _ in range(2):  # the first load stores them anew
        found = {int(line): mark.first for mark in load_marks(log) for line in mark.note.split(" | ")}
        assert sorted(found) == written
        for line, record in found.items():  # each note is the number of its line
            assert log.record(record).line == starts[max(np.searchsorted(starts, line, "right") - 1, 0)]


def test_a_note_outside_the_time_range_is_not_moved_to_an_entry_within_it():
    lay_out("cloudwatch")
    shutil.copytree("notes", "data-version-1/logscope/notes", dirs_exist_ok=True)
    assert not load_marks(logscope.read("own.log", since="2025-03-04T10:10:00Z", until="2025-03-04T10:20:00Z"))


def test_a_note_on_a_folded_line_is_not_put_on_other_text():
    lay_out("postgres")
    shutil.copytree("notes", "data-version-1/logscope/notes", dirs_exist_ok=True)
    Path("own.log").write_text(log_text("postgres").replace("already exists", "already EXISTS"))
    details = {n for n, line in enumerate(log_text("postgres").splitlines(), 1) if "DETAIL" in line}
    found = {int(line) for mark in load_marks(logscope.read("own.log")) for line in mark.note.split(" | ")}
    assert found
    assert not found & details


def test_a_profile_still_tells_what_is_gone():
    Path("today.log").write_text("".join(line for line in log_text("spring").splitlines(True) if "receipt" not in line))
    changes = compare(logscope.read("today.log"), None, Baseline.load("masking-1/spring/profile.json")).changes
    assert {(each.kind, "receipt" in each.template) for each in changes} == {("gone", True)}


@pytest.mark.parametrize("name", ["cloudwatch", "otlp", "array"])
@pytest.mark.parametrize("pack", [gzip.compress, lambda data: data.decode().encode("utf-16")], ids=["gzip", "utf-16"])
def test_an_export_that_cannot_be_read_again_matches_as_the_plain_file_does(name, pack):
    lay_out(name)
    Path("own.log").write_bytes(pack(Path("own.log").read_bytes()))
    shutil.copytree("notes", "data-version-1/logscope/notes", dirs_exist_ok=True)
    log = logscope.read("own.log")
    vocabulary = Vocabulary.from_json(open_model("model").manifest["vocabulary"])
    assert not vocabulary.encode(log, np.arange(len(log))).unknown.any()
    assert compare(log, None, Baseline.load("profile.json")).changes == ()
    assert not alarms("own.log", model="model")
    assert sum(len(mark.note.split(" | ")) for mark in load_marks(log)) == len(list(Path("notes").rglob("*.json")))
