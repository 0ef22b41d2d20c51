"""Merging, ranges, fields and growth, through the loader."""

import gzip
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

import logscope
from logscope.parsing.options import ReadOptions, SourceClock
from logscope.sources.inputs import Inputs
from logscope.store.loading.loader import Loader

T = "2025-03-04T10:00:01Z"
START = datetime(2025, 3, 4, tzinfo=UTC)


def write(path, text):
    with path.open("a") as file:
        file.write(text)
    return path


def seconds(numbers, word="tick"):
    return "".join(f"{START + timedelta(seconds=n):%Y-%m-%dT%H:%M:%SZ} INFO {word} {n}\n" for n in numbers)


def messages(log):
    return log.to_frame()["message"].to_list()


def test_the_frame_has_the_public_columns(read_text):
    assert read_text(f"{T} WARN slow 7\n  more\n").to_frame().to_dicts() == [
        {
            "source": "app.log",
            "line": 1,
            "lines": 2,
            "time": datetime(2025, 3, 4, 10, 0, 1, tzinfo=UTC),
            "level": "warning",
            "template_id": 0,
            "template": "slow <N>",
            "message": "slow 7",
        }
    ]


def test_mixed_offsets_merge_by_time(tmp_path):
    a = write(tmp_path / "a.log", "2025-03-04T12:00:01+02:00 a\n2025-03-04T10:00:03Z c\n")
    b = write(tmp_path / "b.log", "2025-03-04T05:00:02-05:00 b\n")
    assert messages(logscope.read(a, b)) == ["a", "b", "c"]


@pytest.mark.parametrize("batch_bytes", [90, 1 << 20])
def test_merging_never_reorders_a_source(tmp_path, batch_bytes):
    a = write(tmp_path / "a.log", seconds([1, 5, 3, 9], "a").replace("a 5\n", "a 5\n" + "  more\n" * 30))
    b = write(tmp_path / "b.log", seconds([2, 4, 6], "b"))
    log = Loader(Inputs([a, b]), ReadOptions(), batch_bytes=batch_bytes).load()
    assert messages(log) == ["a 1", "b 2", "b 4", "a 5", "a 3", "b 6", "a 9"]
    assert log.columns().lines.tolist() == [1, 1, 1, 31, 1, 1, 1]


def test_each_source_may_have_its_own_clock(tmp_path):
    paths = [write(tmp_path / f"{name}.log", f"2025-03-04 10:00:00 INFO {name}\n") for name in "abc"]
    clocks = {"b.*": SourceClock("Europe/Oslo"), "c.log": SourceClock(offset_seconds=-30)}
    log = Loader(Inputs(paths), ReadOptions(timezone="UTC", clocks=clocks)).load()
    assert [(r.message, f"{r.time:%H:%M:%S}") for r in log.records()] == [
        ("b", "09:00:00"),
        ("c", "09:59:30"),
        ("a", "10:00:00"),
    ]


def test_a_late_source_is_put_in_its_place(tmp_path):
    write(tmp_path / "a.log", seconds([10, 30], "a"))
    loader = Loader(Inputs([tmp_path], follow=True), ReadOptions())
    loader.load()
    write(tmp_path / "b.log", seconds([20], "b"))
    assert messages(loader.load()) == ["a 10", "b 20", "a 30"]
    assert loader.log.order().tolist() == [0, 2, 1]


def test_the_order_keeps_up_with_late_sources(tmp_path):
    paths = [write(tmp_path / name, "") for name in ("a.log", "b.log")]
    loader = Loader(Inputs(paths, follow=True), ReadOptions())
    for path, numbers in zip(paths * 2, ([10, 50], [20], [5, 60], [30, 55]), strict=True):
        write(path, seconds(numbers))
        loader.load().order()
    assert messages(loader.log) == [f"tick {n}" for n in (10, 20, 30, 50, 5, 55, 60)]


def test_lost_text_ages_out_behind_another_source(tmp_path):
    (old := tmp_path / "a.log").write_text(seconds(range(70_000), "a"))
    live = write(tmp_path / "b.log", "")
    loader = Loader(Inputs([old, live], follow=True, spool_bytes=1 << 20), ReadOptions())
    loader.load()
    for start in range(70_000, 170_000, 20_000):
        write(live, seconds(range(start, start + 20_000)))
        log = loader.load()
    assert log.aged_out + len(log) == 170_000
    assert (log.texts() != "").all()


def test_since_keeps_the_header_of_a_big_table(tmp_path):
    rows = seconds(range(200_000)).replace(" INFO ", ",INFO,")
    log = logscope.read(write(tmp_path / "a.csv", "time,level,event\n" + rows), since="2025-03-06 07:33:19Z")
    assert log.fields()["event"].to_list() == ["tick 199999"]


def test_since_waits_for_the_date_order(tmp_path):
    first_day = "03/04/2025 10:00:00 INFO " + "tick " * 200 + "\n"
    path = write(tmp_path / "a.log", first_day * 7000 + "13/04/2025 10:00:00 INFO late\n")
    assert len(logscope.read(path, since="2025-04-01")) == 7001


def test_the_last_record_grows(tmp_path):
    path = write(tmp_path / "a.log", f"{T} pay stopped\n")
    loader = Loader(Inputs([path], follow=True), ReadOptions())
    assert loader.load().record(0).level is None
    write(path, "x.Boom: no\n\tat x.A.run(A.java:9)\n")
    assert [(record.lines, record.level) for record in loader.load().records()] == [(3, "error")]


def test_what_ages_out_is_counted(tmp_path):
    path = write(tmp_path / "a.log", "")
    loader = Loader(Inputs([path], follow=True, spool_bytes=1 << 20), ReadOptions())
    for start in range(0, 200_000, 20_000):
        write(path, seconds(range(start, start + 20_000)))
        log = loader.load()
    assert 0 < len(log) < 100_000
    assert log.aged_out + len(log) == 200_000
    assert log.ids.stop - log.held.base < 100_000
    assert log.record(log.ids.start).message == f"tick {log.aged_out}"


def test_since_and_until_keep_line_numbers(tmp_path):
    path = write(tmp_path / "a.log", seconds(range(600_000)))
    log = logscope.read(path, since="2025-03-08 00:00:00", until="2025-03-08 00:00:02", timezone="UTC")
    assert [(r.line, r.message) for r in log.records()] == [(n + 1, f"tick {n}") for n in range(345_600, 345_603)]


def test_a_range_on_a_log_without_times_says_so(read_text):
    log = read_text("compiling\nlinking\n", since="2025-03-04")
    assert len(log) == 2
    assert "no times" in log.notices[0].text


def test_a_file_out_of_order_is_read_whole(tmp_path):
    path = write(tmp_path / "a.log", seconds(range(100_000)) * 2)
    assert messages(logscope.read(path, since="2025-03-04 20:00:00", until="2025-03-04 20:00:00")) == ["tick 72000"] * 2


@pytest.mark.parametrize("suffix", ["", ".gz"])
def test_relative_times_count_from_the_end_of_the_log(tmp_path, suffix):
    data = seconds(range(1000)).encode()
    (path := tmp_path / f"a.log{suffix}").write_bytes(gzip.compress(data) if suffix else data)
    assert messages(logscope.read(path, since="1s")) == ["tick 998", "tick 999"]
    assert messages(logscope.read(path, since="00:16:38")) == ["tick 998", "tick 999"]


def test_the_end_of_a_big_file_can_be_seen_before_it_is_read(tmp_path):
    loader = Loader(Inputs([write(tmp_path / "a.log", seconds(range(200_000)))], follow=True), ReadOptions())
    assert messages(loader.preview(at_end=True))[-1] == "tick 199999"
    assert len(loader.log) == 0
    assert len(loader.load()) == 200_000


def test_text_comes_in_the_order_asked(read_text):
    log = read_text(seconds(range(500)))
    assert log.messages(np.array([400, 2, 400])).to_list() == ["tick 400", "tick 2", "tick 400"]


@pytest.mark.parametrize("blank", ["-", "n/a", "N/A", "None", "NaN"])
def test_a_missing_number_leaves_its_field_numeric(read_text, blank):
    table = read_text(f'time,message,size\n{T},a,{blank}\n{T},b,"1,200"\n').fields(names=["size"])
    assert table.rows() == [(None,), (1200,)]
    assert read_text(f"{T} a took={blank}\n{T} b took=2s\n").fields(names=["took"]).rows() == [(None,), (2,)]


def test_fields_are_typed(read_text):
    log = read_text(
        f'{{"time":"{T}","msg":"a","http":{{"status":200}},"took":"250ms","size":"1KiB","zip":"0150"}}\n'
        f'{T} INFO done http.status=503 note="took=9s here" took=2s size=3MB zip=7000\n'
    )
    names = ["http.status", "took", "size", "zip", "absent"]
    assert log.fields(names=names).rows() == [(200, 0.25, 1024, "0150", None), (503, 2, 3e6, "7000", None)]
    assert log.fields(range(1), ["absent"]).rows() == [(None,)]
    assert set(names[:4]) | {"note"} <= set(log.fields().columns)


def test_json_behind_syslog_keeps_host_and_program(read_text):
    log = read_text('Mar  4 10:00:01 box api[7]: {"level":"error","msg":"pool empty","free":0}\n')
    assert log.fields(names=["host", "program", "free"]).rows() == [("box", "api", 0)]


def test_slots(read_text):
    log = read_text("user ann waited 5 ms for /srv/a\nuser Bo Li waited -1.5 ms for /srv/b\n")
    assert log.slots(0).rows() == [("ann", "5", "/srv/a"), ("Bo Li", "-1.5", "/srv/b")]


def test_a_label_column_is_hidden_from_parsing(tmp_path):
    path = write(tmp_path / "a.log", f"- {T} INFO fine\nFATAL {T} INFO fine\n")
    log = Loader(Inputs([path]), ReadOptions(first_column_labels=True)).load()
    assert [(record.level, record.message) for record in log.records()] == [("info", "fine")] * 2
    assert log.first_column().to_list() == ["-", "FATAL"]
