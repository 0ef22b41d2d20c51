import json

import pytest

from logscope.demo import labelled_log


@pytest.fixture
def run(run):
    """Runs a command and checks its status. Returns what it printed, parsed if that is JSON."""

    def checked(line, status=0):
        result = run(*line.split())
        assert (result.status or 0) == status, result.err
        if status:
            return result.err
        return json.loads(result.out) if "--format json" in line else result.out

    return checked


@pytest.fixture
def write_events(tmp_path):
    """Writes a log from (is it anomalous, level and message) pairs, with the label as its first column."""

    def write(name, events):
        lines = (
            f"{'BAD' if bad else '-'} 2025-03-04 {at // 3600:02}:{at // 60 % 60:02}:{at % 60:02} {text}\n"
            for at, (bad, text) in enumerate(events)
        )
        (tmp_path / name).write_text("".join(lines))
        return tmp_path / name

    return write


@pytest.fixture
def releases(tmp_path):
    labelled_log(3, lines=6_000).write(tmp_path / "first.log", label_column=True)
    labelled_log(3, lines=6_000, day=1, next_release=True).write(tmp_path / "next.log", label_column=True)
