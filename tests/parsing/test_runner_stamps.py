"""Jenkins and foreman stamp every line, and the lines still form the records of the bare log."""

import pytest

from logscope.testing import log_from_lines

LINES = [
    "INFO starting",
    "ERROR cannot load the rates",
    "Traceback (most recent call last):",
    '  File "/app/rates.py", line 3, in load',
    "    return table[code]",
    "KeyError: 'NOK'",
    "INFO retrying",
    "ERROR write lost",
    "java.io.IOException: disk gone",
    "\tat shop.Db.put(Db.java:3)",
]
TEMPLATES = [
    "starting",
    "cannot load the rates ⇒ KeyError: 'NOK'",
    "retrying",
    "write lost ⇒ java.io.IOException: disk gone",
]


def records(prefix, *first):
    log = log_from_lines([*first, *(prefix.format(second) + line for second, line in enumerate(LINES, 10))])
    return [log.record(number) for number in range(len(first), len(log))]


@pytest.mark.parametrize(
    ("prefix", "first"),
    [
        ("[2025-03-04T10:00:{}.123Z] ", ["Started by user ann"]),
        ("[2025-03-04T10:00:{}.123Z] ", []),
        ("10:00:{} ", ["Started by timer"]),
        ("10:00:{}  ", ["Started by timer"]),
        ("10:00:{} web.1    | ", []),
        ("10:00:{} web | ", []),
    ],
)
def test_traces_fold_behind_a_runners_stamp(prefix, first):
    found = records(prefix, *first)
    assert [record.template for record in found] == TEMPLATES
    assert [record.time.second for record in found] == [10, 11, 16, 17]


def test_a_programs_own_columns_are_no_process_name():
    log = log_from_lines(["10:00:01 error | disk gone"])
    assert log.record(0).level == "error"
