import json
import random

import numpy as np
import pytest

from logscope.parsing.templates import table as mining
from logscope.parsing.templates.matching import TemplateMatcher
from logscope.store.loading.loader import log_from_lines


def ids_of(*messages):
    return log_from_lines(f"2025-03-04T10:00:01Z INFO {message}" for message in messages).columns().template.tolist()


@pytest.mark.parametrize(
    "outcomes",
    [
        ("succeeded", "failed"),
        ("started", "paused"),
        ("up", "down"),
        ("status=ok", "status=error"),
        ("action: a.b.SCREEN_ON", "action: a.b.SCREEN_OFF"),
        ('err="no route to the host"', 'err="the lease is held by another node of the cluster"'),
        ('got "all is well here"', 'got "the connection was refused by the peer"'),
        ('is now "up"', 'is now "down"'),
        ("Job(state=started, tags=[a])", "Job(state=stopped, tags=[a])"),
        ("success=true", "success=false"),
        ("got signal SIGTERM", "got signal SIGKILL"),
        ("NodeReady", "NodeNotReady"),
        ("copy_done", "copy_failed"),
        ("went from standby to active", "went from standby to dead"),
    ],
)
def test_opposite_outcomes_never_merge(outcomes):
    usual, rare = (f"nightly backup of volume 7 on node 3 for the whole east wing {outcome}" for outcome in outcomes)
    assert ids_of(*[usual] * 200, *[rare] * 3) == [0] * 200 + [1] * 3


def test_a_wildcard_does_not_swallow_an_outcome():
    assert ids_of(
        "job 7 of the batch state=blue", "job 7 of the batch state=pink", "job 7 of the batch state=failed"
    ) == [0, 0, 1]


@pytest.mark.parametrize(
    "messages",
    [
        ("user Ann logged in from 10.0.0.1", "user Mary Jo Park logged in from 10.0.0.2"),
        ('opened document "plan" for editing', 'opened document "the big summer plan" for editing'),
        ('search for "red shoes"', 'search for "how to stop reading and start writing a book of the year"'),
        ("tagged the post 'news'", "tagged the post 'all that is new in the spring'"),
        ("warming up regions: [cedar, elm, oak]", "warming up regions: [fir, yew]"),
        ("found the stop stationName: suzhou", "found the stop stationName: nanjing"),
        ("loaded file north_east into store", "loaded file south_west into store"),
        ("booked Trip(to=Oslo, stops=[Stop(at=Moss)])", "booked Trip(to=Rome, stops=[Stop(at=Pisa), Stop(at=Bari)])"),
        ("registered order-price-service with the directory", "registered seat-map-service with the directory"),
        ("Started OrderApplication in 5 seconds flat", "Started SeatApplication in 7 seconds flat"),
        ("booked a seat on the train from oslo to moss", "booked a seat on the train from rome to pisa"),
        ("worker 7 exited on signal SIGTERM", "worker 8 exited on signal SIGINT"),
        ("feature flags: [ ] stream_queue", "feature flags: [x] stream_queue"),
        ("fetching account 7", "fetching account undefined"),
        ("sent 0 bytes to the peer", "sent 2048 bytes (2.0 KB) to the peer"),
        ("lease for ee:10:11:12:ab:cd", "lease for 0a:1b:2c:3d:4e:5f"),
        ("read package Core~1a2b3c~~6.1 now", "read package Spell-Parent~1a2b3c~en-US~6.1 now"),
        ("changed the readers to: ops,ann", "changed the readers to: ops,bo"),
        ("user logged in as ann", "user logged in as bo"),
        ("request took 5 ms", "request took 1.5 s"),
        ("evicted blocks [1] from cache", "evicted blocks [1, 2, 3] from cache"),
        ("saved order 7f3a9c2e-1b2c-4d5e-8f90-abcdefabcdef", "saved order 12"),
        ("fetched https://a.example/x?y=1 into /tmp/a", "fetched http://b.example/ into C:\\temp\\b"),
    ],
)
def test_values_of_any_length_share_a_template(messages):
    assert ids_of(*messages) == [0, 0]


def test_different_verbs_stay_apart():
    assert ids_of("took 3 s to spawn the instance on the host", "took 3 s to destroy the instance on the host") == [
        0,
        1,
    ]


def test_one_shared_word_does_not_make_verbs_values():
    verbs = ("boot", "halt", "wait", "probe", "drain", "reset", "flash")
    assert len(set(ids_of(*(f"{verb} (command 7)" for verb in verbs)))) == len(verbs)


TERMS = ["failed payment", "red shoes", "up", "lamp", "GET started", "the end", "desk", "oak table", "mug", "timeout"]


@pytest.mark.parametrize("form", ['search for "{}" gave 7 hits', "q='{}' hits=7", "search for “{}” gave 7 hits"])
def test_a_quoted_value_is_one_slot_whatever_words_it_holds(form):
    assert len(set(ids_of(*map(form.format, TERMS * 2)))) == 1


@pytest.mark.parametrize("form", ['"{}" matched 7 products', 'user 7 looked up "{}"'])
def test_a_place_that_has_held_many_quotations_takes_words_of_outcome_too(form):
    assert len(set(ids_of(*map(form.format, TERMS * 2)))) == 1


def test_a_search_term_implies_no_level():
    assert not log_from_lines(['search for "fatal error" gave 7 hits']).columns().level.any()


def test_a_cause_that_an_error_quotes_keeps_its_template():
    lines = [f'ERROR the peer said "{term}"' for term in (*TERMS, "connection refused")]
    assert log_from_lines(lines).record(len(TERMS)).template == 'the peer said "connection refused"'


NAMES = ["ann", "bo", "cy", "dee", "eli"]
GREETINGS = [f"hello {name}, welcome back" for name in NAMES]


@pytest.mark.parametrize("repeats", [1, 20])
def test_a_place_that_keeps_varying_is_a_value_in_earlier_records_too(repeats):
    assert len(set(ids_of(*GREETINGS[:3] * repeats, *GREETINGS))) == 1


def test_a_template_with_many_records_is_not_merged_away():
    assert ids_of(*GREETINGS[:2] * 100, *GREETINGS)[:200] == [0, 1] * 100


def test_a_word_that_is_a_value_elsewhere_is_one_here():
    assert ids_of(*GREETINGS[:2]) == [0, 1]
    assert ids_of("mail for ann is queued", "mail for bo is queued", *GREETINGS[:2]) == [0, 0, 1, 1]


@pytest.mark.parametrize(("word", "joins"), [("seating", True), ("memcached", True), ("stopping", False)])
def test_a_name_may_end_like_a_verb(word, joins):
    ids = ids_of(*(f"app [{name}:1] is now online" for name in ("cart", "mail", word)))
    assert ids == [0, 0, 0 if joins else 1]


def test_a_state_that_ends_like_a_verb_is_no_name():
    assert ids_of(*(f"checked node 7 of the pool, state={word}" for word in ("blue", "pink", "flapping"))) == [0, 0, 1]


def test_messages_with_nothing_in_common_stay_apart():
    assert len(set(ids_of("https://a.example/docs", "----------", "10.0.0.1"))) == 3


def test_a_short_log_matches_what_a_longer_one_merged():
    stored = [log_from_lines(GREETINGS).record(0).template]
    assert TemplateMatcher(stored).match(log_from_lines(GREETINGS[:2]).templates).tolist() == [0, 0]


def test_an_id_stays_when_its_text_widens():
    messages = [
        "sync3 begin",
        "syncAll begin",
        "syncAll end",
        "session closed for user ann",
        "session closed for user bo",
    ]
    log = log_from_lines(messages * 2)
    assert log.columns().template[:5].tolist() == log.columns().template[5:].tolist()
    assert log.record(3).template == "session closed for user <*>"


def test_json_keys_and_ids_make_no_templates():
    chance, lines = random.Random(1), []
    for number in range(10_000):
        pairs = [
            ("msg", ("cart saved", "cart emptied", "paid")[number % 3]),
            ("id", f"{chance.getrandbits(64):x}"),
            ("level", "info"),
        ]
        lines.append(json.dumps(dict(chance.sample(pairs, 3))))
    assert log_from_lines(lines).templates.texts() == ["cart saved", "cart emptied", "paid"]


def test_counts_add_up():
    kinds = [
        f"{a} {b} number {{}} handled"
        for a in ("cart", "mail", "disk", "quota", "lease", "invoice")
        for b in ["aspen", "birch", "cedar", "elm", "fir", "larch", "maple", "oak", "pine", "yew"]
    ]
    lines = [f"2025-03-04T10:00:01Z INFO {kinds[n % 59].format(n)}" for n in range(99_998)]
    log = log_from_lines([*lines, *["2025-03-04T10:00:01Z ERROR ledger is corrupt"] * 2])
    counts = np.bincount(log.columns().template)
    assert (counts.sum(), counts[log.templates.texts().index("ledger is corrupt")]) == (100_000, 2)


def test_overflow_is_counted_and_stated(monkeypatch):
    monkeypatch.setattr(mining, "MAX_TEMPLATES", 50)
    chance = random.Random(2)
    log = log_from_lines(" ".join("".join(chance.choices("klmnopqrstu", k=6)) for _ in range(6)) for _ in range(500))
    assert len(log.templates) == 51
    assert "450 records" in log.notices[0].text


def test_template_field_takes_the_id_as_given(read_text):
    log = read_text("event=E1 msg=a\nevent=E2 msg=a\nevent=E1 msg=b\nno field 7\n", template_field="event")
    assert [record.template for record in log.records()] == ["E1", "E2", "E1", "no field <N>"]
    assert TemplateMatcher(["E2", "E3"]).match(log.templates).tolist() == [-1, 0, -1]


def test_stored_templates_match_without_changing():
    stored = ["session closed for user <*>", "backup <N> succeeded", "login password=<*> accepted"]
    log = log_from_lines(
        ["backup 9 failed", "session closed for user cy", "backup 9 succeeded", "login password=x1 accepted"]
    )
    assert TemplateMatcher(stored).match(log.templates).tolist() == [-1, 0, 1, 2]
