"""New templates, severity and restart loops: the signals that one line gives."""

import random

import pytest

from logscope.testing import Clock, run_detector
from logscope_signals.novelty import Novelty
from logscope_signals.restarts import Restarts
from logscope_signals.severity import Severity

WORK = ("INFO order {n} accepted", "INFO order {n} packed for shipping", "DEBUG cache holds {n} entries")
TRACE = ["x.Boom: no", "\tat x.A.run(A.java:9)"]


def test_new_warning_is_quoted_with_how_long_it_was_absent():
    clock = Clock()
    lines = clock.lines(*WORK, times=600) + clock.lines("WARN spool moved to volume 7") + clock.lines(*WORK, times=9)
    [finding] = run_detector(Novelty(), lines)
    assert (finding.record, finding.score) == (1800, 0.5)
    assert finding.reason == '"spool moved to volume 7": not seen in the 30 min before'


def test_warm_up_is_not_new():
    clock = Clock()
    lines = clock.lines("INFO reading settings", "WARN no cache folder given", every=0.01) + clock.lines(
        *WORK, times=99
    )
    assert run_detector(Novelty(), lines) == []


def test_first_run_of_a_periodic_job_is_withdrawn_when_it_returns():
    clock = Clock()
    first = clock.lines(*WORK, times=400) + clock.lines("INFO sweeping stale carts", times=20, every=0.1)
    assert run_detector(Novelty(), first)
    again = clock.lines(*WORK, times=400) + clock.lines("INFO sweeping stale carts", times=20, every=0.1)
    assert run_detector(Novelty(), first + again, batch=100) == []


def test_baseline_decides_what_is_new_from_the_first_line():
    healthy = Clock().lines(*WORK, times=600) + Clock().lines("WARN disk is slow today")
    clock = Clock()
    lines = clock.lines("WARN spool moved") + clock.lines(*WORK, times=600) + clock.lines("WARN disk is slow today")
    assert [each.reason for each in run_detector(Novelty(), lines, baseline=healthy)] == [
        '"spool moved": not in the baseline'
    ]


def test_known_message_at_a_new_level_is_new():
    clock = Clock()
    lines = clock.lines(*WORK, times=600) + clock.lines("ERROR order 4 accepted")
    assert [each.record for each in run_detector(Novelty(), lines)] == [1800]


def test_widening_is_not_novelty():
    clock = Clock()
    lines = clock.lines("INFO session opened for user ada from the web front end", *WORK, times=400)
    lines += clock.lines("INFO session opened for user grace from the web front end")
    assert run_detector(Novelty(), lines, batch=200) == []


def test_random_text_brings_no_flood():
    rng = random.Random(1)
    words = ["".join(rng.choices("abcdefghijklmnop", k=6)) for _ in range(3000)]
    lines = Clock().lines(*(f"INFO {' '.join(rng.sample(words, 6))}" for _ in range(4000)))
    assert run_detector(Novelty(), lines) == []


def test_bad_words_are_news_in_a_log_that_is_seconds_old():
    clock = Clock()
    lines = clock.lines("INFO reading settings", "INFO cannot find a cache, so making one", every=0.01)
    clock.advance(5)
    [finding] = run_detector(Novelty(), lines + clock.lines("WARN connection to primary lost"))
    assert (finding.record, finding.score) == (2, 0.5)


def test_lone_error_is_likely_a_fault_and_one_with_a_trace_is_a_failure():
    clock = Clock()
    lines = clock.lines(*WORK, times=50) + clock.lines("ERROR payment declined")
    assert 0.5 <= run_detector(Severity(), lines)[0].score < 0.8
    assert run_detector(Severity(), lines + TRACE)[0].score >= 0.8


def test_routine_error_is_discounted_but_its_burst_is_not():
    clock = Clock()
    routine = [
        line for _ in range(30) for line in clock.lines(*WORK, times=60, every=10) + clock.lines("ERROR bad coupon 5")
    ]
    assert run_detector(Severity(), routine) == []
    lines = routine + clock.lines(*WORK, times=60, every=10) + clock.lines("ERROR bad coupon {n}", times=60)
    [finding] = run_detector(Severity(), lines)
    assert (finding.count, finding.score > 0.5) == (60, True)


def test_error_that_the_baseline_has_is_routine():
    healthy = Clock().lines(*WORK, "ERROR bad coupon {n}", times=20)
    assert run_detector(Severity(), Clock().lines(*WORK, "ERROR bad coupon 3"), baseline=healthy) == []


def test_log_that_is_all_errors_is_not_called_routine():
    [finding] = run_detector(Severity(), Clock().lines("ERROR cannot reach the store", times=1000))
    assert finding.score >= 0.5


def test_restart_loop_is_counted():
    clock = Clock()
    lines = clock.lines("INFO starting version 2.1") + clock.lines(*WORK, times=600)
    lines += clock.lines("INFO starting version 2.1", WORK[0], times=6, every=10)
    [finding] = run_detector(Restarts(), lines)
    assert (finding.record, finding.title) == (1801, "restart loop in test.log: 6 starts in 100 s")
    assert finding.score >= 0.8


@pytest.mark.parametrize(
    ("text", "every"),
    [("INFO snapshot started by pid {n}", 2), ("INFO starting version 2.1", 300), ("INFO listening on port {n}", 1)],
)
def test_ordinary_starts_are_no_loop(text, every):
    assert all(each.score < 0.25 for each in run_detector(Restarts(), Clock().lines(text, times=9, every=every)))
