"""What the shipped model makes of a template's words."""

import numpy as np
import pytest

from logscope.analysis.word_model import SYSTEM_FAILURE, TROUBLE, word_scores
from logscope.api import Alarm, alarm, is_never_routine


def scores_of(template):
    return word_scores([template])[0]


@pytest.mark.parametrize(
    "template",
    [
        "cannot open the spool <PATH>: No such file or directory",
        "indexer was killed by the OOM killer",
        "flush of segment <N> failed: No space left on device",
        "sync error ⇒ Error: connect ECONNREFUSED <IP>",
        "Exception in handler ⇒ java.net.UnknownHostException: ledger",
    ],
)
def test_a_failure_of_the_system_scores_high_in_both_columns(template):
    assert scores_of(template).min() > 0.5


@pytest.mark.parametrize(
    "template",
    ["Login failed for <ID>: wrong password", "Could not add item <N>: out of stock", "rejected signup: invalid email"],
)
def test_a_refused_request_is_trouble_but_no_failure_of_the_system(template):
    scores = scores_of(template)
    assert scores[SYSTEM_FAILURE] < 0.5 < scores[TROUBLE]


@pytest.mark.parametrize(
    "template", ["Listening on <IP>", "synced <N> rows in <N> ms", "import finished with no errors", "", "<N> <ID>"]
)
def test_a_calm_message_scores_low(template):
    assert scores_of(template).max() < 0.5


def test_a_long_calm_header_does_not_hide_its_cause():
    header = "finished loading the list of regions for the current user from the cache and " * 6
    assert scores_of(f"{header} ⇒ Connection refused")[SYSTEM_FAILURE] > 0.5


def test_a_score_does_not_depend_on_the_other_templates():
    templates = ["pump {} had no", "errors {}", "", "日本語\n\0\ud800 {}", "x" * 100_000 + "{}", "disk {} is full"]
    together = word_scores([template.format("<N>") for template in templates * 2])
    alone = [scores_of(template.format("<ID>")) for template in templates * 2]
    assert together.dtype == np.float32
    np.testing.assert_allclose(together, alone, atol=1e-6)


def test_no_templates_give_no_rows():
    assert word_scores([]).shape == (0, 2)


def test_more_templates_than_are_remembered_are_all_scored():
    scores = word_scores([f"out of memory <{number}>" for number in range(20_000)])
    assert scores.shape == (20_000, 2)
    assert scores.min() > 0.5


@pytest.mark.parametrize(
    ("template", "expected", "never_routine"),
    [
        ("indexer was killed by the OOM killer", Alarm.GRAVE, True),
        ("write <PATH>: Disk quota exceeded", Alarm.GRAVE, True),
        ("connection to db:<N> refused", Alarm.BAD, True),
        ("<PATH>: No such file or directory", Alarm.BAD, False),
        ("Could not reserve item <N>: not enough stock", Alarm.BAD, False),
        ("synced <N> rows", Alarm.CALM, False),
    ],
)
def test_the_verdicts_that_plugins_get(template, expected, never_routine):
    assert (alarm(template), is_never_routine(template)) == (expected, never_routine)
