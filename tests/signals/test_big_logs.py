"""A fault that `values` or `sequence` finds in a small log is found in a big one, in any layout and at any place."""

import json
import random
import uuid
from datetime import UTC, datetime, timedelta

import pytest

from logscope.testing import make_log, run_detector
from logscope_signals import base as common
from logscope_signals.sequence import detector as sequences
from logscope_signals.sequence import open_sessions
from logscope_signals.sequence import paths as session_paths
from logscope_signals.sequence.detector import Sequences
from logscope_signals.values import detector as values
from logscope_signals.values.detector import Values

START = datetime(2025, 3, 14, tzinfo=UTC)
STEPS = ("basket opened", "stock reserved for the basket", "card charged by the bank", "receipt sent out")
SKIPPED = STEPS[:2] + STEPS[3:]
IDS = {
    "number": lambda rng, n: 100_000 + n,
    "hex": lambda rng, n: f"{rng.getrandbits(64):016x}",
    "uuid": lambda rng, n: uuid.UUID(int=rng.getrandbits(128)),
    "reused": lambda rng, n: 1000 + n % 1500,
}


@pytest.fixture(autouse=True)
def short_parts(monkeypatch):
    """A log of 40,000 records is then taken in as many parts as one of a million."""
    for module in (common, sequences):
        monkeypatch.setattr(module, "PART_RECORDS", 10_000)


def stamp(second):
    return (START + timedelta(seconds=second)).isoformat(timespec="milliseconds")


def plain(second, message, fields):
    return f"{stamp(second)} INFO {message} " + " ".join(f"{name}={value}" for name, value in fields.items())


def as_json(second, message, fields):
    return json.dumps({"time": stamp(second), "level": "info", "msg": message, **fields}, default=str)


def in_docker(second, message, fields):
    wrapped = {"log": as_json(second, message, fields) + "\n", "stream": "stdout", "time": stamp(second)}
    return json.dumps(wrapped, separators=(",", ":"))


def words(rng):
    return " ".join("".join(rng.choices("ghjklmnpqrstvwxyz", k=7)) for _ in range(5))


def top(findings):
    return max(findings, key=lambda finding: finding.score)


@pytest.mark.parametrize("layout", [plain, as_json, in_docker])
def test_each_fault_in_values_lands_on_its_first_record(layout):
    rng = random.Random(1)

    def line(n):
        fields = {
            "status": 401 if 30_300 <= n < 30_400 or (not 30_280 < n < 30_300 and rng.random() < 0.01) else 200,
            "duration_ms": 95_000 if n == 39_999 else rng.randrange(20, 40),
            "db_ms": rng.randrange(5, 9) * (30 if 9950 <= n < 10_050 else 1),
            "file": "/" + "x" * rng.randrange(1, 40),
        }
        return layout(n / 10, "request served", fields)

    found = {each.record: each for each in run_detector(Values(), map(line, range(40_000))) if each.score >= 0.5}
    assert sorted(found) == [9950, 30_300, 39_999]
    assert "(db) slowed to" in found[9950].title
    assert found[30_300].title.startswith("status 401 for ")
    assert found[39_999].seen == 95


def test_slight_spikes_and_shifts_do_not_excuse_grave_ones_later():
    def ms(n):
        if n == 25_100 or 28_000 <= n < 28_600:
            return 95_000 if n == 25_100 else 2000
        return 400 if n % 2000 == 1999 else 100 if n % 2000 in range(1000, 1008) else 30

    lines = (plain(n, "query done", {"took": f"{ms(n)}ms"}) for n in range(30_000))
    assert [each.record for each in run_detector(Values(), lines) if each.score >= 0.6] == [25_100, 28_000]


def test_heavy_tail_and_routine_failures_raise_no_alarm():
    rng = random.Random(2)
    fields = (
        {"took": f"{30 * rng.lognormvariate(0, 1.2):.1f}ms", "status": rng.choices((200, 404, 500), (80, 19, 1))[0]}
        for _ in range(60_000)
    )
    lines = (plain(n, "served", each) for n, each in enumerate(fields))
    assert [each for each in run_detector(Values(), lines) if each.score >= 0.5] == []


def test_new_status_shows_beside_one_that_is_routine():
    rng = random.Random(3)
    statuses = (401 if 3000 <= n < 3200 else 404 if rng.random() < 0.4 else 200 for n in range(4000))
    [finding] = run_detector(Values(), (plain(n, "served", {"status": each}) for n, each in enumerate(statuses)))
    assert (finding.record, finding.last) == (3000, 3199)


def test_slow_operation_is_found_among_thousands_of_timed_templates():
    rng = random.Random(4)
    kinds = [words(rng) for _ in range(2100)]
    lines = [plain(n, kinds[n % 2100], {"took": "30ms"}) for n in range(2100 * 18)]
    lines += [plain(len(lines), kinds[-1], {"took": "95000ms"})]
    assert [each.record for each in run_detector(Values(), lines)] == [len(lines) - 1]


def test_idle_series_make_room_for_new_ones(monkeypatch):
    monkeypatch.setattr(values, "_MAX_SERIES", 5)
    rng = random.Random(5)
    messages = [message for message in (words(rng) for _ in range(20)) for _ in range(100)]
    lines = (plain(n, each, {"took": "95s" if n == 1999 else "30ms"}) for n, each in enumerate(messages))
    assert [each.record for each in run_detector(Values(), lines, batch=50)] == [1999]


def fleet(hosts, count, fields):
    rng = random.Random(6)
    return (f"[pod/web-{n % hosts}/app] " + plain(n / 10, "served", fields(rng, n)) for n in range(count))


def test_one_slow_host_among_many():
    def fields(rng, n):
        return {"took": f"{rng.randrange(20, 40) * (20 if n % 20 == 7 and n >= 8000 else 1)}ms"}

    [finding] = run_detector(Values(), fleet(20, 10_000, fields))
    assert finding.record == 8007
    assert "slowed to" in finding.title


def test_slowdown_of_every_host_is_one_finding():
    def fields(rng, n):
        return {"took": f"{rng.randrange(20, 40) * (20 if n >= 8000 else 1)}ms"}

    findings = run_detector(Values(), fleet(20, 10_000, fields))
    assert [each.record for each in findings if "slowed to" in each.title] == [8000]


def test_failures_that_are_spread_thinly_over_many_hosts():
    finding = top(
        run_detector(Values(), fleet(50, 10_000, lambda rng, n: {"status": 401 if 8000 <= n < 8150 else 200}))
    )
    assert (finding.record, finding.title) == (8000, "status 401 for 100% of requests in all sources")


def shop(count, odd, *, ids="hex", layout=plain, pause=0.3, noise=0, name="order", steps=STEPS, since=0.0):
    """Timed lines of overlapping sessions, ten a second. `odd` gives the steps of some by their number."""
    rng, timed = random.Random(count), []
    for number in range(count):
        second, key = since + number / 10, IDS[ids](rng, number)
        timed += [(second, layout(second, "cache refreshed", {"entries": rng.randrange(50)})) for _ in range(noise)]
        for step in odd.get(number, steps):
            timed.append((second, layout(second, step, {name: key})))
            second += pause * rng.uniform(0.5, 1.5)
    return timed


def log_of(timed):
    return make_log(line for _, line in sorted(timed, key=lambda each: each[0]))


def ten(first, steps):
    return dict.fromkeys(range(first, first + 10), steps)


@pytest.mark.parametrize(
    ("ids", "layout"), [("number", plain), ("hex", as_json), ("uuid", plain), ("number", in_docker), ("reused", plain)]
)
def test_skipped_step_and_unfinished_sessions_among_many(ids, layout):
    log = log_of(shop(10_000, ten(2495, SKIPPED) | ten(9000, STEPS[:2]), ids=ids, layout=layout))
    skipped, unfinished = run_detector(Sequences(), log)
    assert skipped.title.startswith('10 sessions skipped "card charged by the bank')
    assert unfinished.title.startswith('10 sessions never finished after "stock reserved')
    assert min(skipped.score, unfinished.score) >= 0.6


@pytest.mark.parametrize("batch", [None, 3000])
def test_sessions_that_overlap_by_thousands_of_records(batch, monkeypatch):
    for module in (common, sequences):
        monkeypatch.setattr(module, "PART_RECORDS", 30_000)
    [finding] = run_detector(Sequences(), log_of(shop(12_000, ten(6000, SKIPPED), pause=20)), batch=batch)
    assert finding.seen == 10


def test_sessions_that_are_few_and_begin_late():
    chatter = [(n / 10, plain(n / 10, "cache refreshed", {"entries": n % 50})) for n in range(25_000)]
    [finding] = run_detector(Sequences(), log_of(chatter + shop(200, ten(150, SKIPPED), noise=120, since=2500)))
    assert finding.seen == 10


def test_each_kind_of_id_is_followed():
    jobs = ("export queued", "rows written to the archive", "export announced")
    timed = shop(3000, ten(2000, SKIPPED)) + shop(900, ten(500, jobs[::2]), ids="number", name="job", steps=jobs)
    assert sorted(each.title[:25] for each in run_detector(Sequences(), log_of(timed))) == [
        '10 sessions skipped "card',
        '10 sessions skipped "rows',
    ]


@pytest.mark.parametrize("every", [40, 2000])
def test_bunch_stands_out_from_a_short_way_that_is_taken_all_along(every):
    usual = dict.fromkeys(range(17, 10_000, every), SKIPPED)
    assert run_detector(Sequences(), log_of(shop(10_000, usual))) == []
    [finding] = run_detector(Sequences(), log_of(shop(10_000, usual | ten(6105, SKIPPED))))
    assert finding.seen == 10
    assert finding.score >= 0.6


@pytest.mark.parametrize(
    ("steps", "title"),
    [
        (STEPS[:3] + STEPS[2:], '10 sessions repeated "card charged'),
        ((*STEPS[:2], STEPS[3], STEPS[2]), '10 sessions had "receipt sent out" before "card charged'),
        (STEPS[1:], '10 sessions skipped "basket opened'),
    ],
)
def test_repeated_swapped_and_missing_first_steps(steps, title):
    [finding] = run_detector(Sequences(), log_of(shop(1000, ten(700, steps))))
    assert finding.title.startswith(title)


def test_sessions_cut_by_the_start_of_the_log_and_steps_in_any_order_are_ordinary():
    rng = random.Random(7)
    shuffled = {n: (STEPS[0], *rng.sample(STEPS[1:], 3)) for n in range(3000)}
    timed = [each for each in shop(3000, shuffled, pause=3) if each[0] > 20]
    assert run_detector(Sequences(), log_of(timed)) == []


def test_fault_is_found_after_thousands_of_other_paths():
    rng = random.Random(8)
    extras = [words(rng) for _ in range(40)]
    varied = {n: ("search begun", *rng.sample(extras, 4)) for n in range(3000)}
    findings = run_detector(Sequences(), log_of(shop(4000, varied | ten(3800, SKIPPED))))
    assert top(findings).title.startswith("10 sessions skipped")


def test_tail_forgets_the_oldest_paths_and_open_sessions_and_goes_on_finding(monkeypatch):
    monkeypatch.setattr(session_paths, "_MAX_PATHS", 100)
    monkeypatch.setattr(open_sessions, "_MAX_OPEN_RECORDS", 200)
    rng = random.Random(9)
    extras = [words(rng) for _ in range(40)]
    varied = {n: ("search begun", *rng.sample(extras, 4)) for n in range(1000)}
    findings = run_detector(Sequences(), log_of(shop(2000, varied | ten(1800, SKIPPED))), batch=100, session="order")
    assert top(findings).title.startswith("10 sessions skipped")
