from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

import logscope
from logscope.analysis.overview.chains import Blame, chains_of, names_in
from logscope.analysis.overview.errors import errors_of
from logscope.analysis.overview.lanes import lanes_of
from logscope.analysis.overview.request_path import compare_request
from logscope.analysis.overview.survey import survey
from logscope.analysis.overview.trace import trace_of
from logscope.testing import make_log

START = datetime(2025, 3, 4, 10, tzinfo=UTC)
HOUR, DAY = 3600, 86_400


def every(step, start, stop, text="INFO handled an order"):
    return [(second, text) for second in np.arange(start, stop, step).tolist()]


@pytest.fixture
def surveyed(tmp_path):
    def surveyed(**logs):
        for name, lines in logs.items():
            stamped = (
                f"{(START + timedelta(seconds=at)).isoformat('T', 'milliseconds')} {text}\n"
                for at, text in sorted(lines)
            )
            (tmp_path / f"{name}.log").write_text("".join(stamped))
        incidents = logscope.scan(tmp_path).incidents
        return survey(logscope.read(tmp_path), incidents, next(iter(incidents), None))

    return surveyed


def lanes(found):
    return {lane.name: lane for lane in lanes_of(found, replace(found.stretch, width=60)).lanes}


def errors(found):
    return {kind.text: kind for kind in errors_of(found, replace(found.stretch, width=10)).kinds}


def seconds(axis):
    start = axis.start / 1e6 - START.timestamp()
    return start, start + axis.span / 1e6


FAILURE = every(1, 500, 560, "ERROR write failed: No space left on device")


@pytest.mark.parametrize(
    "stale",
    [
        every(1, -8 * DAY, -8 * DAY + 2000),
        every(HOUR, -8 * DAY, 0),
        every(30, -8 * DAY, 0),
        every(1, 8 * DAY, 8 * DAY + 9),
    ],
    ids=["long ago", "sparse", "steady", "long after"],
)
def test_the_stretch_holds_the_failure_and_what_led_to_it(surveyed, stale):
    start, end = seconds(surveyed(api=every(1, 0, 600) + FAILURE, cron=stale).stretch)
    assert -HOUR < start < 400 and 559 <= end < HOUR


def test_an_evenly_busy_log_without_a_failure_is_shown_whole(surveyed):
    found = surveyed(api=every(60, 0, 3 * DAY))
    assert found.stretch == found.whole


def test_a_calm_log_is_shown_where_most_of_it_is(surveyed):
    start, end = seconds(surveyed(api=every(1, 0, 600), cron=every(1, -8 * DAY, -8 * DAY + 9)).stretch)
    assert (start, round(end)) == (0, 599)


def test_starts_and_exits_are_counted_once_whoever_tells_of_them(surveyed):
    start = [(0, "INFO Starting cart version 2"), (20, "INFO Listening on :80")]
    cart = [*start, *every(1, 21, 200), (200, "INFO Shutting down"), *((at + 210, text) for at, text in start)]
    supervisor = [
        (201, "INFO stopped: cart (exit status 0)"),
        (400, "WARN exited: cart (terminated by SIGKILL; not expected)"),
    ]
    lane = lanes(surveyed(cart=cart + every(1, 231, 400), supervisord=supervisor, web=every(1, 0, 600)))["cart"]
    assert [event.kind for event in lane.events] == ["start", "stop", "start", "crash"]
    assert lane.facts[-1] == "silent for 3.3 min"


def test_a_pause_is_a_silence_only_if_it_breaks_a_pace(surveyed):
    found = lanes(
        surveyed(
            paused=every(1, 0, 300) + every(1, 420, 600),
            timer=every(100, 0, 600),
            idle=[
                (0, "INFO Starting idle version 2"),
                *every(1, 1, 60, "INFO loaded a bean"),
                (60, "INFO Listening on :80"),
            ],
            empty=[],
        )
    )
    assert [name for name, lane in found.items() if lane.silences] == ["paused"]
    assert found["empty"].absence == "its log is empty"


def test_lanes_and_errors_cover_what_no_diagnosis_does(surveyed):
    opening = [(0, "INFO Starting api version 2"), (1, "ERROR no cache yet"), (2, "INFO Listening on :80")]
    found = surveyed(api=opening + every(0.01, 3, 900) + every(30, 10, 900, "WARN bad login"), db=every(9, 0, 900))
    assert (lanes(found)["api"].records, lanes(found)["api"].marks) == (89_733, {0: "start"})
    assert {text: (kind.count, kind.verdict.value) for text, kind in errors(found).items()} == {
        "no cache yet": (1, "start-up"),
        "bad login": (30, "routine"),
    }


def test_one_exception_is_one_group_whatever_its_header_and_service(surveyed):
    trace = "\njava.io.IOException: No space left on device\n\tat shop.Disk.write(Disk.java:9)"
    found = surveyed(
        api=every(1, 0, 600) + every(1, 500, 600, f"ERROR upload failed{trace}") + [(100, "WARN odd thing")],
        jobs=every(1, 0, 600) + every(2, 500, 600, f"ERROR the nightly export gave up{trace}"),
    )
    first, second = errors(found).values()
    assert (first.text, first.frame) == ("IOException: No space left on device", "shop.Disk.write (Disk.java:9)")
    assert (first.count, first.services, first.verdict.value, first.trend[:8].sum()) == (150, ("api", "jobs"), "new", 0)
    assert (second.text, second.verdict.value) == ("odd thing", "rare")


def test_a_known_error_that_floods_is_rising(surveyed):
    error = "ERROR call to payments:443 timed out"
    found = surveyed(api=every(1, 0, 1800) + every(60, 5, 1700, error) + every(0.3, 1700, 1800, error))
    assert [kind.verdict.value for kind in errors(found).values()] == ["rising"]


def test_chains_tell_every_failed_call_even_in_a_circle():
    blames = [Blame(*pair, "time out", 1, 0) for pair in ("xy", "yx", "ab", "bc", "db", "be", "cf")]
    assert ["".join(names_in(chain)) for chain in chains_of(blames, ["c"])] == ["abc", "dbc", "xy", "yx", "be", "cf"]


TRACES = {
    "python": """Traceback (most recent call last):
  File "/venv/lib/python3.11/site-packages/flask/app.py", line 9, in dispatch
    return view()
>  File "/srv/web.py", line 12, in pay
>    save()
>  File "/srv/orders.py", line 3, in save
>    db.run()
  File "/venv/lib/python3.11/site-packages/redis/client.py", line 7, in run
    raise error
KeyError: 'id'""",
    "java": """java.lang.IllegalStateException: no order
>\tat shop.Cart.pay(Cart.java:4)
\tat org.apache.catalina.Valve.invoke(Valve.java:41)
Caused by: java.io.IOException: closed
\tat java.base/java.io.File.open(File.java:1)
>\tat shop.Disk.read(Disk.java:9)""",
    "node": """TypeError: x is not a function
>    at price (/srv/app.js:29:5)
    at next (/srv/node_modules/express/router.js:2:1)
>    at async main (/srv/main.js:3:1)
    at run (node:internal/timers:5:1)""",
    "go": """panic: runtime error: index out of range
goroutine 7 [running]:
>main.price(0x1)
>\t/srv/main.go:35 +0x1d
net/http.HandlerFunc.ServeHTTP(0x2)
\t/usr/local/go/src/net/http/server.go:2136 +0x29""",
    "ruby": """NoMethodError (undefined method 'total'):
>  app/models/cart.rb:4:in 'price'
  /usr/lib/gems/rack-3/lib/rack.rb:9:in 'call'
>  app/controllers/carts.rb:8:in 'show'""",
}


@pytest.mark.parametrize("runtime", TRACES)
def test_every_frame_of_the_application_is_marked(runtime):
    lines = TRACES[runtime].split("\n")
    log = make_log(["2025-03-04T10:00:00Z ERROR request failed", *(line.removeprefix(">") for line in lines)])
    own = [line.text for line in trace_of(log, log.ids[-1]) if line.role == "own frame"]
    assert own == [line[1:] for line in lines if line.startswith(">")]


@pytest.mark.parametrize(
    ("fields", "frame_lines"),
    [
        (r'"stack":"Error: no\n    at pay (/srv/app.js:2:1)"', 1),
        (r'"stacktrace":["java.io.IOException: no","at shop.Disk.read(Disk.java:9)"]', 1),
        (r'"error":"no","stacktrace":"main.pay\n\tshop/main.go:35"', 2),
    ],
)
def test_a_trace_is_taken_out_of_a_json_field(fields, frame_lines):
    log = make_log([f'{{"level":"error","msg":"failed",{fields}}}'])
    assert [line.role for line in trace_of(log, 0)] == ["text", "exception", *["own frame"] * frame_lines]


def test_the_typical_request_is_a_good_one_of_the_same_route():
    lines = []
    for number in range(60):
        route, took = ("/cart/7", 10 + number) if number % 3 == 0 else ("/health", 1)
        level, took = ("ERROR", 900) if number in (30, 57) else ("INFO", took)
        for millis, text in ((0, f"INFO received GET {route}"), (took, f"{level} finished")):
            lines.append(f"2025-03-04T10:00:{number:02}.{millis:03}Z {text} request_id=req-{number}")
    found = compare_request(make_log(lines), "req-57", np.array([114, 115]))
    assert (found.typical.id, found.typical.duration, found.alike) == ("req-27", 37_000, 18)
    assert [found.is_slow(row) for row in found.rows] == [False, True]
