import math
import random

import polars as pl
import pytest
from hypothesis import given, settings, strategies

from logscope.api import all_durations
from logscope.parsing.base.quantities import durations
from logscope.testing import Clock, run_detector
from logscope_signals.values.detector import Values


def timed(clock, count, typical_ms):
    rng = random.Random(count)
    return clock.lines(*(f"INFO query done in {typical_ms * rng.lognormvariate(0, 0.3):.0f} ms" for _ in range(count)))


def answered(clock, count, status, share):
    rng = random.Random(count)
    return clock.lines(*(f"INFO GET /cart {status if rng.random() < share else 200}" for _ in range(count)))


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("done in 250 ms", 0.25),
        ("job took 1.5s", 1.5),
        ("duration: 2433.277 ms  statement: SELECT 1", 2.433277),
        ('{"msg":"ok","duration_ms":12}', 0.012),
        ('{"latencyMs": 40}', 0.04),
        ('{"responseTime":12.5}', 0.0125),
        ("elapsed=900µs", 0.0009),
        ("request_time=0.123 size=9", 0.123),
        ('"GET / HTTP/1.1" 200 5 "-" "curl" 0.042', 0.042),
        ("GET /cart 200 12ms", 0.012),
        ("request served (7 ms)", 0.007),
        ("GET /cart 200 3s", 3),
        ("sync took 1m35.5s", 95.5),
        ("backup took 2 minutes", 120),
        ("# Query_time: 2.500000  Lock_time: 0.000100", 2.5),
        ("waited 3 ms in the queue, db=9ms", 0.003),
        ("db=9ms, then took 2 s", 2),
        (r'{"log":"{\"duration_ms\":12}\n","stream":"stdout"}', 0.012),
    ],
)
def test_reported_durations_are_read(text, seconds):
    assert durations(pl.Series([text])) == (pytest.approx([seconds]), [True])


@pytest.mark.parametrize(
    "text",
    [
        "timeout=30s",
        "polling every 10 s",
        "in 3 steps",
        '{"time":1741082400.25,"msg":"ok"}',
        "will retry in 30 s",
        "",
        "timeout_ms=250",
        "pollInterval=500ms",
        "uptime=12.5",
        "start_time=12.5",
        "the 1990s",
        "next run in 5 minutes",
    ],
)
def test_settings_plans_and_stamps_are_not_durations(text):
    assert math.isnan(durations(pl.Series([text])).values[0])


def test_every_duration_of_a_record_is_read():
    found = all_durations(pl.Series(["", "Completed 200 OK in 45ms (Views: 12.5ms) queue_ms=3 timeout=30ms db=2s"]))
    assert found.select("row", "name", "doubtful", "main").rows() == [
        (1, "in", False, True),
        (1, "", False, False),
        (1, "queue", False, False),
        (1, "db", True, False),
    ]
    assert found["value"].to_list() == pytest.approx([0.045, 0.0125, 0.003, 2])


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    strategies.lists(
        strategies.sampled_from(
            ["took", "time", "db", "_ms", "in", "=", ": ", " ", '"', "\\", ".", "7", "200", "m", "s", "µs", "h", "\n"]
        )
    )
)
def test_any_text_gives_finite_durations_and_leaves_its_neighbours_alone(pieces):
    found = all_durations(pl.Series(["".join(pieces), None, "took 5 ms"]))
    assert found["value"].is_finite().all()
    assert found.filter(pl.col("row") > 0).select("row", "value").rows() == [(2, 0.005)]


@pytest.mark.parametrize(("usual", "slow"), [("31.5ms", "1m35s"), ("31ms", "95s"), ("850µs", "1m35.01s")])
@pytest.mark.parametrize(
    "form",
    ["request served in {}", "request served db={} rows=3", "request served | 200 | {} | GET /cart", "served ({})"],
)
def test_slow_operation_that_is_written_in_another_unit(form, usual, slow):
    clock = Clock()
    lines = clock.lines("INFO " + form.format(usual), times=200) + clock.lines("INFO " + form.format(slow))
    [finding] = run_detector(Values(), lines)
    assert (finding.record, finding.seen) == (200, pytest.approx(95, abs=0.1))


def test_duration_without_a_unit_is_not_given_one():
    clock = Clock()
    [finding] = run_detector(
        Values(), clock.lines("INFO done latency=40", times=99) + clock.lines("INFO done latency=9000")
    )
    assert finding.reason.endswith("took 9,000, usually under 40")


def test_steady_latency_is_quiet():
    assert run_detector(Values(), timed(Clock(), 3000, 40)) == []


@pytest.mark.parametrize("batch", [None, 37])
def test_latency_shift_is_one_finding(batch):
    clock = Clock()
    lines = timed(clock, 500, 40) + timed(clock, 700, 300) + timed(clock, 100, 40)
    finding = max(run_detector(Values(), lines, batch=batch), key=lambda each: each.score)
    assert (finding.record, finding.last) == (500, 1199)
    assert (finding.expected, finding.seen) == pytest.approx((0.04, 0.3), rel=0.1)


def test_one_slow_operation():
    clock = Clock()
    lines = timed(clock, 500, 40) + clock.lines("INFO query done in 9200 ms") + timed(clock, 50, 40)
    [finding] = run_detector(Values(), lines)
    assert finding.title == 'one slow operation, 9.2 s: "query done in 9200 ms"'


def test_outlier_is_found_in_a_long_log():
    clock = Clock()
    lines = timed(clock, 70_001, 40) + clock.lines("INFO query done in 92000 ms") + timed(clock, 20_000, 40)
    assert [each.record for each in run_detector(Values(), lines)] == [70_001]


def test_log_that_is_slow_from_its_start_shows_against_a_baseline():
    lines = timed(Clock(), 300, 400)
    assert run_detector(Values(), lines) == []
    findings = run_detector(Values(), lines, baseline=timed(Clock(), 300, 40))
    assert max(findings, key=lambda each: each.score).record == 0


def test_first_line_of_a_slow_query_log_is_flagged():
    [finding] = run_detector(Values(), Clock().lines("INFO ready", "INFO duration: 2400.1 ms statement: SELECT 1"))
    assert finding.score >= 0.5


@pytest.mark.parametrize("batch", [None, 7])
@pytest.mark.parametrize(("before", "slow", "found"), [(9, 95_000, True), (0, 95_000, False), (9, 900, False)])
def test_very_slow_operation_among_the_first_values_is_found_unless_it_warms_up(before, slow, found, batch):
    clock = Clock()
    lines = timed(clock, before, 40) + clock.lines(f"INFO query done in {slow} ms") + timed(clock, 100, 40)

    findings = run_detector(Values(), lines, batch=batch)

    assert [(each.record, each.score >= 0.5) for each in findings] == [(before, True)] * found


def test_changed_status_mix():
    clock = Clock()
    usual = answered(clock, 1000, 404, 0.03)
    assert run_detector(Values(), usual) == []
    [finding] = run_detector(Values(), usual + answered(clock, 200, 429, 0.5))
    assert finding.title.startswith("status 429 for ")
    assert (finding.expected, finding.seen) == pytest.approx((0, 0.5), abs=0.1)


def test_slowdown_in_a_long_log_lands_on_its_first_line():
    clock = Clock()
    lines = timed(clock, 100_700, 200) + timed(clock, 9000, 700)
    finding = max(run_detector(Values(), lines), key=lambda each: each.score)
    assert finding.record == 100_700


def test_scattered_failures_in_a_long_log_are_not_overstated():
    statuses = ["200"] * 120_000
    for place in range(40):
        statuses[60_640 + 15 * place] = "500"
    lines = Clock().lines(*(f"INFO GET /cart {status}" for status in statuses), every=0.01)
    assert all(each.seen < 0.2 for each in run_detector(Values(), lines))


def test_status_that_is_stated_only_for_failures_is_no_changed_mix():
    assert run_detector(Values(), answered(Clock(), 2000, 500, 1.0)) == []
