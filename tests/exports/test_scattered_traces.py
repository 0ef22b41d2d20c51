"""Traces whose lines are separate entries: newest first, or with other containers' lines between them."""

import csv
import io
import json
import random
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import zip_longest

import numpy as np
import pytest

from logscope.config import load_settings
from logscope.parsing.lines.moves import Moves
from logscope.pipeline import open_log, read_options
from logscope.sources.inputs import Inputs
from logscope.store.loading.loader import Loader

START = datetime(2025, 3, 4, 10, tzinfo=UTC)
JAVA = """ERROR save failed
shop.StoreException: no order
\tat shop.Orders.save(Orders.java:42)
Caused by: java.net.ConnectException: refused
\tat shop.Db.open(Db.java:7)
\t... 12 more"""
PYTHON = """ERROR render failed
Traceback (most recent call last):
  File "/app/views.py", line 3, in get
    cart = carts[user]
KeyError: 'ann'

During handling of the above exception, another exception occurred:

Traceback (most recent call last):
  File "/app/views.py", line 5, in get
    raise NoCart(user)
shop.NoCart: ann"""
EVENTS = [*["INFO served"] * 6, JAVA, "INFO served", PYTHON, "INFO served", JAVA]


def dated_lines(events=EVENTS):
    moments = (START + timedelta(seconds=second) for second in range(len(events)))
    return [(at, line) for at, text in zip(moments, events, strict=True) for line in f"{at:%F %T} {text}".split("\n")]


def table(entries):
    text = io.StringIO()
    csv.writer(text).writerows([("Date", "Service", "Content"), *((f"{at:%FT%TZ}", "a", line) for at, line in entries)])
    return text.getvalue()


def loki(entries):
    values = [[f"{int(at.timestamp())}000000000", line] for at, line in entries]
    return json.dumps({"data": {"result": [{"stream": {"app": "shop"}, "values": values}]}})


def logcli(entries):
    return "".join(f'{at:%FT%TZ} {{app="shop", pod="a"}} {line}\n' for at, line in entries)


def journal(entries):
    fields = ({"__REALTIME_TIMESTAMP": f"{int(at.timestamp())}000000", "MESSAGE": line} for at, line in entries)
    return "".join(f"{json.dumps(each)}\n" for each in fields)


def gcloud(entries):
    return json.dumps([{"textPayload": line, "timestamp": f"{at:%FT%TZ}"} for at, line in entries], indent=1)


def kibana(entries):
    hits = [{"_source": {"@timestamp": f"{at:%FT%TZ}", "message": line}} for at, line in entries]
    return json.dumps({"hits": {"hits": hits}})


def story(log, source=None):
    frame = log.to_frame().with_columns(log.exceptions(log.order()).rename({"message": "root"}))
    frame = frame.filter(frame["source"].str.contains(source)) if source else frame
    return frame.select("level", "message", "template", "root", "frame", "chain").rows()


@pytest.fixture
def read(tmp_path):
    def read(text, batch_bytes=1 << 20, **options):
        (path := tmp_path / f"{len(list(tmp_path.iterdir()))}.log").write_text(text)
        settings = load_settings(timezone="UTC", **options)
        return Loader(Inputs([str(path)]), read_options(settings), batch_bytes=batch_bytes).load()

    return read


@pytest.fixture
def bare(read):
    return story(read("".join(f"{line}\n" for _, line in dated_lines())))


ORDERS = {
    "oldest first": list,
    "newest first": lambda entries: entries[::-1],
    "newest first, with ties as written": lambda entries: sorted(entries, key=lambda entry: entry[0], reverse=True),
}


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("export", [table, logcli, loki, journal, gcloud, kibana])
def test_an_export_of_single_lines_tells_the_bare_logs_story(read, bare, export, order):
    assert story(read(export(ORDERS[order](dated_lines())))) == bare


def test_records_keep_their_line_numbers_and_read_downwards(read):
    text = journal(dated_lines()[::-1])
    log, lines = read(text, batch_bytes=300), text.splitlines()
    for record in log.records():
        assert record.text.split("\n") == lines[record.line - record.lines : record.line][::-1]
    assert log.lines_read == len(lines)


def test_a_time_range_applies_to_the_sorted_lines(read, bare):
    assert story(read(gcloud(dated_lines()[::-1]), since="2025-03-04 10:00:08")) == bare[8:]


def test_a_tail_sorts_what_is_there_and_goes_on(tmp_path, bare):
    (path := tmp_path / "a.json").write_text(journal(dated_lines()[::-1]))
    with closing(open_log([path], load_settings(timezone="UTC"), follow=True)) as loader:
        assert story(loader.load()) == bare
        with path.open("a") as file:
            file.write(journal([(START + timedelta(hours=1), "INFO later")]))
        loader.wait(0.1)
        last = loader.load().records()[-1]
        assert (last.message, last.line) == ("later", len(dated_lines()) + 1)


def test_a_header_on_a_line_of_its_own_finds_its_message(read):
    lines = [line for n in range(5) for line in ("info: Shop.Cart[0]", f"      saved {n}")]
    entries = [(START + timedelta(seconds=n // 2), line) for n, line in enumerate(lines)]
    assert read(journal(entries[::-1])).messages().to_list() == [f"saved {n}" for n in range(5)]


def test_an_entry_with_a_level_and_no_message_is_kept(read):
    entries = [{"message": "2025-03-04 10:00:00 INFO up"}, {"level": "error", "message": ""}]
    assert [each.level for each in read("".join(f"{json.dumps(e)}\n" for e in entries)).records()] == ["info", "error"]


PREFIXES = ["{}-1  | ", "[pod/{}-0/app] ", "{}-7d9f8b6c5d-x2x4z app "]


def interleaved(prefix):
    web, worker = dated_lines(), dated_lines(EVENTS[3:])
    own = ([f"{prefix.format(name)}{line}" for _, line in lines] for name, lines in (("web", web), ("worker", worker)))
    return [line for pair in zip_longest(*own) for line in pair if line]


@pytest.mark.parametrize("batch_bytes", [200, 1 << 20])
@pytest.mark.parametrize("prefix", PREFIXES)
def test_other_containers_do_not_split_a_trace(read, bare, prefix, batch_bytes):
    lines = interleaved(prefix)
    log = read("\n".join([*lines, ""]), batch_bytes)
    assert (story(log, "web"), story(log, "worker")) == (bare, bare[3:])
    assert [each.text.split("\n")[0] for each in log.records()] == [lines[each.line - 1] for each in log.records()]
    assert sorted("\n".join(log.texts()).split("\n")) == sorted(lines)


@pytest.mark.parametrize("batch_bytes", [900, 1 << 20])
def test_lines_in_parts_stay_whole_when_a_trace_is_gathered(read, bare, batch_bytes):
    def parts(name, events):
        halves = (half for _, line in dated_lines(events) for half in (f"P {line[:4]}", f"F {line[4:]}"))
        return [f"[pod/{name}-0/app] {STAMP} stdout {half}\n" for half in halves]

    pairs = zip_longest(parts("web", EVENTS), parts("worker", EVENTS[3:]), fillvalue="")
    log = read("".join(map("".join, pairs)), batch_bytes)
    assert (story(log, "web"), story(log, "worker")) == (bare, bare[3:])


def two_writers():
    trace = [line for _, line in dated_lines([JAVA])]
    return [pair for line in trace for pair in (("a", line), ("b", "2025-03-04 10:00:00 INFO served"))]


STAMP = "2025-03-04T10:00:00.000000001Z"
TWO_WRITERS = {
    "streams": ("", lambda who, line: f"{STAMP} {'stderr' if who == 'a' else 'stdout'} F {line}"),
    "pods": ("", lambda who, line: json.dumps({"@timestamp": STAMP, "pod": {"name": who}, "message": line})),
    "files": ("", lambda who, line: json.dumps({"log": {"file": {"path": who}}, "message": line})),
    "hosts": ("Date,Host,Content\n", lambda who, line: f'{STAMP},{who},"{line}"'),
    "programs": ("", lambda who, line: f"Mar  4 10:00:00 box {who}[1]: {line}"),
}


@pytest.mark.parametrize("kind", TWO_WRITERS)
def test_a_trace_never_joins_another_writers_record(read, bare, kind):
    head, wrap = TWO_WRITERS[kind]
    assert story(read(head + "".join(f"{wrap(*each)}\n" for each in two_writers()))) == [bare[6], *bare[:6]]


def test_entries_that_each_have_a_status_fold_too(read):
    lines = dated_lines([JAVA] * 5)[::-1]
    entries = [{"attributes": {"timestamp": f"{at:%FT%TZ}", "status": "error", "message": line}} for at, line in lines]
    assert read(json.dumps({"data": entries})).exceptions()["message"].to_list() == ["refused"] * 5


def test_a_tail_shows_a_containers_error_at_once(tmp_path):
    (path := tmp_path / "a.log").write_text("web-1  | 2025-03-04 10:00:00 ERROR down\ndb-1  | up\n")
    with closing(open_log([path], load_settings(), follow=True)) as loader:
        assert loader.load().messages().to_list() == ["down", "up"]


def test_text_has_aged_out_as_far_as_a_move_reaches():
    moves = Moves().add(np.arange(0, 70, 10), np.arange(1, 8), np.array([0, 1, 3, 2, 4, 5]))
    assert [moves.whole_from(offset) for offset in (0, 15, 25, 35, 45)] == [0, 15, 40, 40, 45]


RUST = """INFO served
thread 'main' panicked at src/main.rs:3:5:
the cart is empty
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace"""
PROSE = """ERROR save failed
shop.StoreException: no order
and no customer either
\tat shop.Orders.save(Orders.java:42)"""


@pytest.mark.parametrize("order", ["oldest first", "newest first"])
@pytest.mark.parametrize("export", [table, loki, kibana])
def test_prose_inside_a_trace_stays_in_its_record(read, export, order):
    lines = [(START, "Starting the shop"), *dated_lines([*EVENTS, RUST, PROSE, "INFO served"])]
    expected = story(read("".join(f"{line}\n" for _, line in lines)))
    assert story(read(export(ORDERS[order](lines)), batch_bytes=700)) == expected


def test_a_panic_is_whole_where_no_line_has_a_header(read):
    log = read(kibana([(START, line) for line in ["up", *RUST.split("\n")[1:], "up"]]))
    assert log.exceptions()["message"].to_list() == [None, "the cart is empty", None]


def test_entries_that_say_more_than_their_message_stay_apart(read):
    entries = [{"msg": "2025-03-04 10:00:00 INFO up"}, {"msg": "served", "status": 503}, {"msg": "x", "error": "no"}]
    log = read("".join(f"{json.dumps(each)}\n" for each in entries))
    assert log.summaries().to_list() == ["up", "served", "x ⇒ no"]
    assert log.record(1).level == "error"


@pytest.mark.parametrize("batch_bytes", [40, 1 << 20])
@pytest.mark.parametrize(
    "lines", [["warn: Shop.Pool[0]", "      low"], ["{", f' "time": "{STAMP}",', ' "level": "warn", "msg": "low"', "}"]]
)
def test_a_line_that_is_written_over_several_is_joined_across_other_containers(read, lines, batch_bytes):
    log = read("".join(f"web-1  | {line}\ndb-1   | INFO: up\n" for line in lines * 2), batch_bytes)
    assert [row[:2] for row in story(log, "web")] == [("warning", "low")] * 2
    assert [row[:2] for row in story(log, "db")] == [("info", "up")] * 2 * len(lines)
    assert not any("web-1" in text and "db-1" in text for text in log.texts())


def in_parts(runtime, stream, at, line):
    parts = [line[start : start + 12] for start in range(0, len(line), 12)] or [""]
    ends, stamp = [*[""] * (len(parts) - 1), "\n"], f"{at:%FT%T}.000000001Z"
    if runtime == "cri":
        return [f"{stamp} {stream} {'F' if end else 'P'} {part}\n" for part, end in zip(parts, ends, strict=True)]
    entries = ({"log": part + end, "stream": stream, "time": stamp} for part, end in zip(parts, ends, strict=True))
    return [f"{json.dumps(each)}\n" for each in entries]


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("runtime", ["cri", "docker"])
def test_parts_are_joined_in_any_order(read, bare, runtime, order):
    entries = [(at, part) for at, line in dated_lines() for part in in_parts(runtime, "stdout", at, line)]
    assert story(read("".join(part for _, part in ORDERS[order](entries)))) == bare


@pytest.mark.parametrize("seed", range(4))
def test_the_parts_of_two_streams_are_joined_whatever_the_size_of_a_read(read, seed):
    chance, written = random.Random(seed), {"stdout": ["INFO served a basket"] * 12, "stderr": [JAVA, PYTHON, JAVA]}
    queues = [
        [part for _, line in dated_lines(events) for part in in_parts("cri", stream, START, line)]
        for stream, events in written.items()
    ]
    turns = [queue for queue in queues for _ in queue]
    text = "".join(queue.pop(0) for queue in chance.sample(turns, len(turns)))
    whole, pieces = read(text), read(text, chance.randint(100, 600))
    assert whole.to_frame().drop("source").equals(pieces.to_frame().drop("source"))
    assert sorted(whole.summaries()) == sorted(
        read("".join(f"{line}\n" for _, line in dated_lines(written["stdout"] + written["stderr"]))).summaries()
    )
    assert sorted("\n".join(whole.texts()).split("\n")) == sorted(text.splitlines())
