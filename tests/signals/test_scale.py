"""What is found in a small log is found in a long one, in a busy one, and among any number of templates."""

import random
from datetime import UTC, datetime, timedelta

import pytest

import logscope
from logscope.demo import service_run
from logscope.testing import make_log, run_detector
from logscope_signals.novelty import Novelty
from logscope_signals.rate.detector import Rates
from logscope_signals.restarts import Restarts
from logscope_signals.severity import Severity
from logscope_signals.silence.detector import Silence

START = datetime(2025, 3, 4, tzinfo=UTC)
HOUR, DAY = 3600, 86_400


def flow(text, start, end, rate):
    rng = random.Random(f"{text} {start}")
    while (start := start + rng.expovariate(rate)) < end:
        yield start, text.replace("{user}", f"u{rng.randrange(100, 400)}")


def every(step, text, start, end):
    return [(second, text) for second in range(start, end, step)]


def log_of(*flows):
    entries = sorted(entry for each in flows for entry in each)
    return make_log(f"{(START + timedelta(seconds=s)).isoformat(timespec='milliseconds')} {t}" for s, t in entries)


def second_of(log, finding):
    return log.columns().time[finding.record] / 1e6 - START.timestamp()


def sentences(count):
    rng = random.Random(1)
    return [" ".join("".join(rng.choices("ghjklmnpqrstvwxyz", k=7)) for _ in range(5)) for _ in range(count)]


@pytest.mark.parametrize("batch", [None, 5000])
def test_burst_among_thousands_of_templates(batch):
    texts = sentences(2500)
    usual = [(n / 10, f"INFO {texts[n % len(texts)]}") for n in range(40_000)]
    log = log_of(usual, every(20, "INFO reconnecting", 320, 4000), flow("INFO reconnecting", 3001, 3200, 3))
    [finding] = run_detector(Rates(), log, batch=batch)
    assert (finding.title, second_of(log, finding)) == ('burst of "reconnecting"', pytest.approx(3001, abs=2))


def test_source_that_reaches_less_far_back_is_no_burst(tmp_path):
    for name, lines in (
        ("old", every(600, "INFO served", 0, 4 * DAY)),
        ("young", every(2, "INFO served", 4 * DAY - 900, 4 * DAY)),
    ):
        stamped = (f"{(START + timedelta(seconds=second)).isoformat()} {text}\n" for second, text in lines)
        (tmp_path / f"{name}.log").write_text("".join(stamped))
    assert run_detector(Rates(), logscope.read(tmp_path)) == []


def test_grave_error_after_thousands_of_other_kinds():
    errors = [(n, f"ERROR {text}") for n, text in enumerate(sentences(2200))]
    log = log_of(errors, [(3000, "ERROR out of memory")])
    worst = max(run_detector(Severity(), log), key=lambda finding: finding.score)
    assert (worst.title, worst.score >= 0.8) == ('"out of memory"', True)


def test_new_message_in_a_long_log_that_has_had_much_news():
    news = [(20_000 + n * 30.01, f"DEBUG {text}") for n, text in enumerate(sentences(600))]
    log = log_of(flow("INFO page served", 0, 39_000, 2), news, every(1, "WARN spool moved", 38_500, 38_600))
    assert '"spool moved"' in [finding.title for finding in run_detector(Novelty(), log)]


@pytest.mark.parametrize("length", [2 * HOUR, 6 * DAY])
def test_short_burst_and_its_culprit_in_a_log_of_any_length(length):
    onset = length - 1000
    log = log_of(
        flow("INFO page served", 0, length, 0.1),
        flow("INFO login by {user}", 0, length, 0.05),
        flow("INFO login by u777", onset, onset + 40, 1.5),
    )
    [finding] = [each for each in run_detector(Rates(), log) if not each.whole_source]
    assert finding.title == 'burst of "login by u<N>", mostly u777'
    assert (second_of(log, finding), finding.score >= 0.5) == (pytest.approx(onset, abs=5), True)


@pytest.mark.parametrize(("length", "traffic"), [(2 * HOUR, 0.2), (2 * HOUR, 20), (4 * DAY, 0.1)])
def test_drop_of_a_rare_message_in_a_log_of_any_length_and_pace(length, traffic):
    onset = length - 2000
    paid = every(10, "INFO order paid", 0, onset) + every(10, "INFO order paid", onset + 600, length)
    log = log_of(flow("INFO page served", 0, length, traffic), paid)
    [finding] = [each for each in run_detector(Rates(), log) if not each.whole_source]
    assert (finding.title, second_of(log, finding)) == ('"order paid" became rare', onset - 10)


def test_the_end_of_a_long_shift_is_not_another():
    log = log_of(flow("INFO page served", 0, 7200, 3), flow("INFO miss", 0, 7200, 1), flow("INFO miss", 4000, 4900, 5))
    assert [each.title for each in run_detector(Rates(), log) if not each.whole_source] == ['burst of "miss"']


@pytest.mark.parametrize("period", [HOUR, DAY])
def test_short_job_is_periodic_however_far_apart_its_runs(period):
    runs = [flow("INFO row exported", start, start + 10, 6) for start in range(2000, 5 * period, period)]
    log = log_of(flow("INFO page served", 0, 5 * period, 0.05), flow("INFO row exported", 0, 5 * period, 0.05), *runs)
    assert [each for each in run_detector(Rates(), log) if each.score >= 0.25] == []


def test_bursts_that_come_and_go_after_a_long_calm_are_no_periodic_job():
    bursts = [flow("INFO miss", start, start + 30, 5) for start in range(6000, 7200, 240)]
    log = log_of(flow("INFO page served", 0, 7200, 1), flow("INFO miss", 0, 7200, 0.1), *bursts)
    first = next(each for each in run_detector(Rates(), log) if not each.whole_source)
    assert (second_of(log, first), first.score >= 0.5) == (pytest.approx(6000, abs=3), True)


def test_silence_by_day_in_a_source_that_is_slow_at_night():
    log = log_of(
        every(300, "INFO a", 0, 6 * HOUR), every(1, "INFO a", 6 * HOUR, 7 * HOUR), every(1, "INFO a", 25_400, 27_000)
    )
    [finding] = [each for each in run_detector(Silence(), log) if each.whole_source]
    assert (second_of(log, finding), finding.score >= 0.5) == (7 * HOUR - 1, True)


def test_short_stops_do_not_hide_a_long_one():
    beats = [each for each in every(10, "INFO heartbeat", 0, 20_000) if each[0] % 1000 < 950]
    log = log_of(flow("INFO page served", 0, 20_000, 0.2), (each for each in beats if not 15_500 < each[0] < 16_500))
    worst = max(run_detector(Silence(), log), key=lambda finding: finding.score)
    assert (second_of(log, worst), worst.score >= 0.5) == (15_500, True)


def test_source_with_few_but_regular_records_falls_silent():
    log = log_of(every(60, "INFO ledger balanced", 0, 1200), every(60, "INFO ledger balanced", 4800, 5000))
    assert max(each.score for each in run_detector(Silence(), log) if each.whole_source) >= 0.5
    assert run_detector(Silence(), log_of(every(1, "INFO loading", 0, 20), [(4000, "INFO loading")]))[0].score < 0.5


@pytest.mark.parametrize(("text", "likely"), [("connection to db:5432 refused", True), ("bad coupon", False)])
def test_failure_that_repeats_from_the_first_line(text, likely):
    log = log_of(flow("INFO page served", 0, 1800, 5), every(15, f"ERROR {text}", 0, 1800))
    assert any(each.score >= 0.5 for each in run_detector(Severity(), log)) == likely


@pytest.mark.parametrize(("step", "starts"), [(10, 400), (300, 12)])
def test_crash_loop_from_the_first_line_however_long_it_lasts(step, starts):
    end = step * starts
    log = log_of(every(step, "INFO starting version 2.1", 0, end), every(step, "FATAL no config", 2, end))
    assert [each.score >= 0.5 for each in run_detector(Restarts(), log)] == [True]


def test_second_restart_loop_is_as_bad_as_the_first():
    starts = [(second, "INFO starting version 2.1") for base in (HOUR, DAY) for second in range(base, base + 60, 10)]
    log = log_of(every(60, "INFO order paid", 0, DAY + HOUR), starts)
    assert [each.score >= 0.8 for each in run_detector(Restarts(), log)] == [True, True]


@pytest.mark.parametrize("batch", [None, 1])
def test_restart_loop_whose_first_line_does_not_say_so(batch):
    starts = [0, *range(1800, 1900, 20)]
    opening = [(s + n / 10, text) for s in starts for n, text in enumerate(["INFO Shop 4, by Acme", "INFO 8 workers"])]
    log = log_of(opening, every(7, "INFO order paid", 1, 1800))
    [finding] = run_detector(Restarts(), log, batch=batch)
    assert (second_of(log, finding), finding.count) == (1800, 5)


def test_new_exception_among_routine_tracebacks():
    lines = []
    for second in range(6000):
        lines.append(f"{START + timedelta(seconds=second)} INFO page served")
        if second % 50 == 7 or second == 4000:
            raised = "KeyError: 'price'" if second == 4000 else f"BrokenPipeError: client {second} left"
            lines += ["Traceback (most recent call last):", '  File "app.py", line 3, in f', "    g()", raised]
    [finding] = [each for each in run_detector(Severity(), lines) if each.score >= 0.5]
    assert finding.title == "\"KeyError: 'price'\""


@pytest.mark.parametrize("start", range(3000, 3006))
def test_burst_lands_on_a_line_of_its_culprit(start):
    log = log_of(flow("INFO login by {user}", 0, 4000, 1), flow("INFO login by u999", start, start + 150, 3))
    finding = max(run_detector(Rates(), log), key=lambda each: each.score)
    assert finding.title.endswith("mostly u999")
    assert "u999" in log.texts(range(finding.record, finding.record + 1))[0]


@pytest.mark.parametrize("seed", [1007, 1013])
def test_pause_between_the_runs_of_a_job_is_no_drop(tmp_path, seed):
    files = service_run(seed, lines=40_000, hours=24).write(tmp_path)
    assert [each.title for each in logscope.scan(*files, timezone="UTC").incidents if each.severity != "low"] == []


@pytest.mark.parametrize(("kinds", "likely"), [(4, 4), (20, 0)])
def test_many_kinds_of_rare_grave_error_all_along_are_routine(kinds, likely):
    errors = (every(55, f"FATAL {text}", start, 1800) for start, text in enumerate(sentences(kinds)))
    found = run_detector(Severity(), log_of(flow("INFO page served", 0, 1800, 5), *errors))
    assert (len(found), sum(each.score >= 0.5 for each in found)) == (kinds, likely)


@pytest.mark.parametrize(("gap", "batch"), [(120, None), (600, 1000), (HOUR, None)])
@pytest.mark.parametrize("text", ["ERROR No space left on device", "ERROR connection to db refused", "FATAL bad key"])
def test_failure_that_returns_at_long_gaps_is_one_finding_on_its_first_line(text, gap, batch):
    log = log_of(flow("INFO page served", 0, 12 * HOUR, 0.1), every(gap, text, 5, 12 * HOUR))
    (found,) = run_detector(Severity(), log, batch=batch)
    assert (second_of(log, found), found.count, found.score >= 0.5) == (5, 12 * HOUR // gap, True)


@pytest.mark.parametrize(
    "errors",
    [
        every(600, "ERROR bad coupon", 5, DAY),
        every(600, "ERROR No space left on device", 5, 6 * HOUR),
        list(flow("ERROR connection to db refused", 0, DAY, 1 / HOUR)),
    ],
    ids=["mild", "stopped", "now and then"],
)
def test_other_errors_at_long_gaps_stay_routine(errors):
    found = run_detector(Severity(), log_of(flow("INFO page served", 0, DAY, 0.1), errors))
    assert [each.reason for each in found if each.score >= 0.5] == []


def test_outage_lands_where_it_begins_though_its_error_came_before():
    text = "ERROR No space left on device"
    log = log_of(flow("INFO page served", 0, DAY, 0.1), every(8 * HOUR, text, 5, DAY), every(2, text, DAY - 900, DAY))
    assert [second_of(log, each) for each in run_detector(Severity(), log) if each.score >= 0.5] == [DAY - 900]


@pytest.mark.parametrize("batch", [None, 4000])
def test_words_of_failure_in_free_text_at_info_are_not_reported(batch):
    reviews = ((300 + 200 * n, f"INFO review posted: {text} failure") for n, text in enumerate(sentences(150)))
    faults = [(20_001, "INFO review posted: out of memory"), (25_001, "INFO index rebuild failed")]
    log = log_of(flow("INFO page served", 0, 31_000, 1), reviews, faults)
    assert sorted(second_of(log, each) for each in run_detector(Novelty(), log, batch=batch)) == [20_001, 25_001]


def test_common_failure_from_the_first_line_stands_out_among_many_rare_ones():
    errors = (every(55, f"FATAL {text}", start, 1800) for start, text in enumerate(sentences(20)))
    refused = every(5, "ERROR connection to db:5432 refused", 0, 1800)
    found = run_detector(Severity(), log_of(flow("INFO page served", 0, 1800, 5), refused, *errors))
    assert ["refused" in each.reason for each in found if each.score >= 0.5] == [True]


@pytest.mark.parametrize(("busy_seconds", "likely"), [(40, False), (1200, True)])
def test_idling_after_a_boot_is_no_silence(busy_seconds, likely):
    busy = (flow("INFO loading", start, start + busy_seconds, 4) for start in (0, 4 * HOUR))
    log = log_of(*busy, every(600, "INFO job ran", DAY, DAY + HOUR))
    found = [each for each in run_detector(Silence(), log) if second_of(log, each) > 4 * HOUR]
    assert any(each.score >= 0.5 for each in found) == likely


@pytest.mark.parametrize(("size", "likely"), [(120, False), (3000, True)])
def test_burst_of_a_message_that_comes_in_clumps_is_measured_against_a_clump(size, likely):
    days = [0, 2, 3, 7, 8, 11, 15, 16, 20, 21, 24, 28]
    clumps = (every(1, "INFO connection opened", day * DAY, day * DAY + 23) for day in days)
    burst = flow("INFO connection opened", 34 * DAY, 34 * DAY + 300, size / 300)
    log = log_of(every(HOUR, "INFO job ran", 0, 40 * DAY), burst, *clumps)
    assert any(each.score >= 0.5 and "connection" in each.reason for each in run_detector(Rates(), log)) == likely
