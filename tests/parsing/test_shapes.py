"""Lines of one shape are read from one example, however long their numbers are."""

import json
import random
from datetime import UTC, datetime, timedelta

import pytest

START = datetime(2025, 3, 4, 10, tzinfo=UTC)
LAYOUTS = {
    "stamp first": "{iso} INFO [worker-{n}] [{id}] {message}",
    "stamp after numbers": "{n} node-{m} {iso} INFO {message}",
    "stamp after an id": "[{id}] {iso} INFO {message}",
    "syslog": "<{n_priority}>1 {iso} host{n} shop {m} - - {message}",
    "json": '{{"pid":{n},"host":"nœud-{m}","time":"{iso}","msg":"{message}","trace":"{id}"}}',
    "logfmt": 'pid={n} ts={iso} level=info msg="{message}" trace={id}',
    "nginx": "{slashed} [error] {n}#{m}: *{m} {message}, client: 10.0.{n}.{m}, server: shop",
}


def number(rng):
    return rng.randrange(10 ** rng.randint(1, 7))


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_line_has_its_own_time_and_message(read_text, layout, line_end):
    rng, lines, expected = random.Random(layout), [], []
    for second in range(400):
        time, key = START + timedelta(seconds=second * 37), f"{rng.getrandbits(64):016x}"[: rng.randint(8, 16)]
        message = rng.choice(["took {} ms for {}", "{} größer als {}", "{} {}"]).format(number(rng), key)
        values = {"n": number(rng), "m": number(rng), "n_priority": rng.choice([6, 14, 134]), "id": key[::-1]}
        stamps = {"iso": f"{time:%FT%T}Z", "slashed": f"{time:%Y/%m/%d %T}"}
        lines.append(LAYOUTS[layout].format(message=message, **stamps, **values) + line_end)
        expected.append((time, message))
    assert read_text("".join(lines)).to_frame().select("time", "message").rows() == expected


def test_an_access_log_is_dated_whatever_the_length_of_the_address(read_text):
    times = [START + timedelta(seconds=second) for second in range(300)]
    lines = [
        f'10.{n % 200}.{n % 11}.{n % 130} - - [{time:%d/%b/%Y:%T} +0000] "GET /a/{n} HTTP/1.1" 200 {n} "-" "bot {n}"\n'
        for n, time in enumerate(times)
    ]
    frame = read_text("".join(lines)).to_frame()
    assert frame["time"].to_list() == times
    assert frame["message"].to_list() == [f'"GET /a/{n} HTTP/1.1" 200' for n in range(300)]


def test_a_field_that_first_equals_the_stamp_or_the_message_is_not_taken_for_it(read_text):
    rows = [
        {"queued": "2025-03-04T10:00:01Z", "time": "2025-03-04T10:00:01Z", "last": "job 1", "msg": "job 1"},
        {"queued": "2025-03-04T10:00:02Z", "time": "2025-03-04T10:00:09Z", "last": "job 1", "msg": "job 2"},
    ]
    frame = read_text("".join(json.dumps(row) + "\n" for row in rows)).to_frame()
    assert [(time.second, message) for time, message in frame.select("time", "message").rows()] == [
        (1, "job 1"),
        (9, "job 2"),
    ]


def test_escaped_and_plain_messages_keep_their_order(read_text):
    messages = ["plain 1", 'said "no" 2', "plain 33", "café 4", "plain 555"]
    log = read_text("".join(json.dumps({"level": "info", "msg": text}) + "\n" for text in messages))
    assert log.messages().to_list() == messages


@pytest.mark.parametrize("seed", range(5))
def test_lines_of_any_length_keep_their_text_and_number(read_text, seed):
    rng = random.Random(seed)
    lengths = [rng.choice([0, 0, 1, 2, 7, 8, 62, 63, 64, 65, 127, 128, 300]) for _ in range(500)]
    lines = ["x", *("".join(rng.choices("019afAF-xé", k=length)) for length in lengths)]
    log = read_text("\n".join(lines))
    assert list(zip(log.columns().line.tolist(), log.texts(), strict=True)) == [
        (place, line) for place, line in enumerate(lines, 1) if line
    ]


def test_json_past_the_limit_on_depth_is_counted(read_text):
    deep = '{"level":"info","msg":"deep","data":' + "[" * 100 + "]" * 100 + "}\n"
    log = read_text('{"level":"info","msg":"flat"}\n' + deep * 2)
    assert log.messages().to_list() == ["flat", deep.strip(), deep.strip()]
    assert ["2 of its records nest JSON over 64 deep" in notice.text for notice in log.notices] == [True]


@pytest.mark.parametrize("line", ["req {n} status={status} took {n} ms", '10.0.0.{n} "GET /{n} HTTP/1.1" {status} {n}'])
def test_each_line_has_its_own_status(read_text, line):
    levels = {200: None, 404: "warning", 503: "error", 5: None, 50: None, 5000: None, 301: None, 500: "error"}
    text = "".join(line.format(n=7**place, status=status) + "\n" for place, status in enumerate(levels))
    assert read_text(text).to_frame()["level"].to_list() == list(levels.values())


@pytest.mark.parametrize(
    ("layout", "values", "expected"),
    [
        ("level=info msg={} status={}", [(200, 200), (17, 500)], ["200", "17"]),
        (r'{{"msg":"GET \/a\/{}","raw":"GET /a/{}"}}', [(1, 1), (2, 7)], ["GET /a/1", "GET /a/2"]),
        ("Mar  4 10:00:00 box app[1]: {} rows", [(1358747108,), (42,)], ["42 rows"]),
        ("{} INFO code {}", [(9850, 1553211360061), (1709633097737, 1553211360061)], ["code 1553211360061"]),
        ("Mar  4 10:00:00 box kernel: audit({}.510:7): denied", [(1741082401,)], ["audit(1741082401.510:7): denied"]),
    ],
)
def test_a_misleading_first_line_does_not_decide_later_messages(read_text, layout, values, expected):
    log = read_text("".join(layout.format(*each) + "\n" for each in values))
    assert log.messages().to_list()[-len(expected) :] == expected


def test_a_misleading_first_line_does_not_decide_later_times(read_text):
    log = read_text("9850 INFO code 1553211360061\n1709633097737 INFO code 1553211360061\n")
    assert log.records()[1].time.year == 2024
