import json

import pytest
from click.testing import CliRunner

from logscope.cli import evaluate, train
from logscope.demo import labelled_log

_COMMANDS = {"train": train.command, "evaluate": evaluate.command}


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a command in the test's folder. Returns what it printed, parsed if that is JSON."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        name, *arguments = line.split()
        result = CliRunner().invoke(_COMMANDS[name], arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout) if "--format json" in line else result.stdout

    return run


@pytest.fixture
def write_events(tmp_path):
    """Writes a log from (is it anomalous, level and message) pairs, with the label as its first column."""

    def write(name, events):
        lines = (
            f"{'BAD' if bad else '-'} 2025-03-04 {at // 3600:02}:{at // 60 % 60:02}:{at % 60:02} {text}\n"
            for at, (bad, text) in enumerate(events)
        )
        (tmp_path / name).write_text("".join(lines))

    return write


@pytest.fixture
def releases(tmp_path):
    labelled_log(3, lines=6_000).write(tmp_path / "first.log", label_column=True)
    labelled_log(3, lines=6_000, day=1, next_release=True).write(tmp_path / "next.log", label_column=True)
