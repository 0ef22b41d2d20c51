"""Which lines make one record."""

import random
from collections import Counter

import pytest

import logscope
from logscope.config import load_settings
from logscope.parsing.formats.folding import MAX_RECORD_LINES
from logscope.pipeline import read_options
from logscope.store.loading.loader import Loader
from logscope.store.loading.memory_source import Excerpt, Excerpts

T = "2025-03-04T10:00:01Z"
TRACES = {
    "java": "x.BoomException: no\n\tat x.A.run(A.java:9)\nCaused by: x.Io\n\t... 4 more",
    "python": 'Traceback (most recent call last):\n  File "a.py", line 1, in go\n    x[1]\n    ~^^^\nKeyError: 1\n\n'
    "During handling of the above exception, another exception occurred:\n\n"
    'Traceback (most recent call last):\n  File "a.py", line 3, in <module>\n    go()\nshop.Refused: no',
    "go": "panic: no\n\ngoroutine 1 [running]:\nmain.(*Pool).take(0x1)\n\t/src/a.go:9 +0x1d\n"
    "created by main.main\n\t/src/a.go:3 +0x2\n\ngoroutine 7 [select]:\nmain.wait()\n\t/src/a.go:20 +0x3",
    "ruby": "a.rb:6:in `/': divided by 0 (ZeroDivisionError)\n\tfrom a.rb:6:in `go'\n\tfrom a.rb:9:in `<main>'",
    "node": "TypeError: x is null\n    at go (/app/a.js:1:2)\n    at async main (/app/a.js:9:1)\n    at /app/a.js:3:4",
    "dotnet": "System.InvalidOperationException: no\n ---> System.IO.IOException: gone\n   at Shop.Pool.Take() in"
    " C:\\a.cs:line 9\n   --- End of inner exception stack trace ---\n   at Shop.Main(String[] args)",
}
each_trace = pytest.mark.parametrize("trace", TRACES.values(), ids=TRACES)


@pytest.mark.parametrize("trace", [trace for name, trace in TRACES.items() if name != "go"])
def test_a_trace_belongs_to_the_error_before_it(read_text, trace):
    records = read_text(f"{T} ERROR pay failed\n{trace}\n{T} INFO next\n").records()
    assert [record.text for record in records] == [f"{T} ERROR pay failed\n{trace}", f"{T} INFO next"]


@each_trace
def test_without_stamps_only_the_trace_folds(read_text, trace):
    records = read_text(f"building\n  step one\n{trace}\ndone\n").records()
    assert [(record.text, record.level == "error" or record.level == "critical") for record in records] == [
        ("building", False),
        ("  step one", False),
        (trace, True),
        ("done", False),
    ]


@each_trace
@pytest.mark.parametrize("carrier", [f"{T} ", f"{T} stderr F ", "Mar  4 10:00:01 box api[7]: ", "web-1  | "])
def test_a_trace_stays_whole_when_a_carrier_heads_each_line(read_text, trace, carrier):
    lines = ["starting", *trace.split("\n"), "done"]
    records = read_text("".join(f"{carrier}{line}\n" for line in lines)).records()
    assert [record.lines for record in records] == [1, len(lines) - 2, 1]


@pytest.mark.parametrize("trace", [TRACES["go"], TRACES["python"]], ids=["go", "python"])
def test_a_crash_does_not_hide_in_a_routine_record(read_text, trace):
    assert [record.text for record in read_text(f"{T} INFO fine\n{trace}\n").records()] == [f"{T} INFO fine", trace]


def test_a_build_with_a_few_stamps_keeps_its_lines_apart(read_text):
    log = read_text("compiling\n" * 100 + f"{T} INFO server up\n" + "linking\n" * 100)
    assert (len(log), log.has_time) == (201, False)


def test_a_record_has_a_greatest_length(read_text):
    log = read_text(f"{T} INFO dump\n" + "  row\n" * MAX_RECORD_LINES)
    assert log.columns().lines.tolist() == [MAX_RECORD_LINES, 1]


def test_progress_bar(read_text):
    records = read_text(f"fetch 10%\rfetch 55%\rfetch 100%\n{T} INFO ok\r\n").records()
    assert [record.message for record in records] == ["fetch 100%", "ok"]


def test_a_stamp_heads_its_whole_progress_bar(read_text):
    record = read_text(f"{T} WARN fetch 10%\rfetch 100%\n").record(0)
    assert (record.time.hour, record.level, record.message) == (10, "warning", "fetch 100%")


def test_a_huge_line_is_kept_whole(read_text):
    huge = 'a "b [c ' * 650_000
    log = read_text(f"{T} INFO before\n{T} INFO {huge}\n{T} INFO after\n")
    assert log.texts().to_list() == [f"{T} INFO before", f"{T} INFO {huge}", f"{T} INFO after"]
    assert len(log.record(1).template) < 1000


def test_bytes_that_are_not_utf8_are_shown_and_named(read_text):
    log = read_text(f"{T} INFO caf".encode() + b"\xe9\n" + f"{T} INFO next\n".encode())
    assert [record.message for record in log.records()] == ["caf\ufffd", "next"]
    assert "--encoding" in log.notices[0].text


@pytest.mark.parametrize("text", ["x^ looks compressed\n", "12345\n", "\n\n7\n"])
def test_odd_first_lines(read_text, text):
    assert read_text(text).texts().to_list() == [text.strip()]


def test_an_empty_file_has_no_records(read_text):
    log = read_text("")
    assert (len(log), log.to_frame().shape, log.notices) == (0, (0, 8), [])


def test_an_unstamped_error_is_detail_only_under_an_error(read_text):
    log = read_text(f"{T} ERROR job ended\nError: no disk\n{T} INFO next\nError: no disk\n")
    assert [(record.line, record.level) for record in log.records()] == [(1, "error"), (3, "info"), (4, "error")]


def test_a_nested_exception_stays_in_its_trace(read_text):
    trace = "x.SendException: no;\n  nested exception is:\nx.IoException: gone\n\tat x.A.run(A.java:9)\n"
    assert [record.lines for record in read_text(trace + "next\n").records()] == [4, 1]


def test_a_stamp_in_a_carried_message_is_no_header(read_text):
    message = "ann : (continued) '/bin/at' 2020-01-01 00:00:00"
    assert read_text(f"Mar  4 10:00:01 box sudo: {message}\n").record(0).message == message


SLOW_QUERY = (
    "# User@Host: ann[ann] @ box []\n# Query_time: 2.5  Lock_time: 0.0 Rows_sent: 1  Rows_examined: 9\n"
    "SET timestamp=1741082402;\nselect 1;"
)


def test_each_slow_query_is_a_record(read_text):
    log = read_text(f"# Time: {T}\n{SLOW_QUERY}\n{SLOW_QUERY}\n")
    assert [(r.line, r.time.second, r.message) for r in log.records()] == [(1, 1, "select 1;"), (6, 2, "select 1;")]
    assert log.fields()["query_time"].to_list() == [2.5, 2.5]


def test_queries_within_one_second_stay_apart(read_text):
    log = read_text("250304 10:00:01\t    5 Query\tselect 1\nfrom t\n\t\t    5 Quit\t\n")
    assert [(record.line, record.message) for record in log.records()] == [(1, "Query\tselect 1"), (3, "Quit")]


PIECES = [
    *TRACES.values(),
    *(f"{T} {level} user {name} paid 7" for level in ("INFO", "ERROR") for name in ("ann", "bo")),
    *("", "  ", "plain", "  indented", "[WARN] low", "\x1b[31mred\x1b[0m", "a\rb", "crlf\r", "é注文", "99"),
    *(f'{{"time":"{T}","level":50,"msg":"a"}}', f'{{"time":"{T}",\n"msg":"split"}}', '{"never":"closed"', "{"),
    *(f"{T} stdout P half ", f"{T} stdout F whole", "web-1  | hi", "Mar  4 10:00:01 box api[7]: hi"),
    *("Mar 04, 2025 10:00:01 AM a.B c", "SEVERE: no", "time,level,message", f'{T},info,"a\nb"'),
    *(SLOW_QUERY, f"# Time: {T}", "warn: A.B[0]\n      low", "2025-03-04T10:00:01+00:00", "Error: no"),
]


@pytest.mark.parametrize("seed", range(30))
def test_any_split_into_reads_gives_the_same_records_and_loses_no_line(seed):
    chance = random.Random(seed)
    noise = ["".join(chance.choices(' \t"{}[]:,|=<>\\/-.09aZé', k=9)) for _ in range(5)]
    text, read_bytes = "".join(piece + "\n" for piece in chance.choices(PIECES + noise, k=14)), chance.randint(1, 200)

    def load(size):
        options = read_options(load_settings(timezone="UTC"))
        return Loader(Excerpts([Excerpt("a.log", text.encode(), 1_741_200_000)]), options, batch_bytes=size).load()

    whole, split = load(1 << 20), load(read_bytes)
    assert split.records() == whole.records()
    lines = text.split("\n")[:-1]
    assert whole.lines_read == split.lines_read == len(lines)
    held = [line for text in whole.texts() for line in text.split("\n")]
    written, held = (Counter(line.strip() for line in each) for each in (lines, held))
    assert not held - written
    assert set(written - held) <= {"", "time,level,message"}


def test_a_split_container_line_that_outgrows_the_longest_line_goes_on_as_another(read_text, monkeypatch):
    monkeypatch.setattr("logscope.parsing.envelopes.parts.LINE_BYTES", 20)
    parts = [f"2025-03-04T10:00:01Z stdout {tag} part-{name} ok;\n" for tag, name in zip("PPPF", "abcd", strict=True)]

    messages = read_text("".join(parts)).messages().to_list()

    assert messages == ["part-a ok;part-b ok;", "part-c ok;part-d ok;"]


def test_an_error_printed_past_the_logger_is_not_folded_into_a_calm_record(tmp_path):
    lines = [f"{T} INFO shutting down", "httpd: Syntax error on line 4 of httpd.conf", f"{T} INFO query:", "select 1"]
    (tmp_path / "a.log").write_text("\n".join(lines))
    assert logscope.read(tmp_path / "a.log").to_frame()["level"].to_list() == ["info", "error", "info"]


def test_a_bracketed_stamp_on_a_line_of_its_own_leaves_no_bracket(tmp_path):
    (tmp_path / "a.log").write_text("[Mon Jan  4 10:00:00 2027]\nrule a:\n[Mon Jan  4 10:00:05 2027]\nrule b:\n")
    assert "]" not in logscope.read(tmp_path / "a.log").to_frame()["message"].to_list()
