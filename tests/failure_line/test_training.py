import json
import subprocess
import sys
from pathlib import Path

import pytest

import logscope
from logscope.api import LogscopeError
from logscope.api.models import Job, open_model
from logscope.model_files.folder import write_model
from logscope.testing import make_log
from logscope_training.failure_line.trainer import TRAINER

WORK = [f"Compiling unit_{name}" for name in "abcdefghijklmnop"]
# This team's labels prefer the warning to the error, which the shipped model never would.
LINES = ["$ ./check", "a.c:1:2: error: no luck", *WORK, "warning: quota is low", *WORK, "Finished: FAILURE"]
LABELLED = LINES.index("warning: quota is low") + 1


def write_case(folder, truth):
    folder.mkdir(parents=True)
    (folder / "fail.log").write_text("\n".join(LINES) + "\n")
    (folder / "truth.json").write_text(truth if isinstance(truth, str) else json.dumps(truth))


def train(folder, **settings):
    return TRAINER.train(Job(make_log([]), paths=[str(folder)], settings=settings))


@pytest.fixture
def cases(tmp_path):
    for name in ("north", "south"):
        write_case(tmp_path / "cases" / "ours" / name, {"lines": [LABELLED], "project": name})
    return tmp_path / "cases"


def test_a_trained_model_replaces_the_shipped_one_and_holds_no_log_text(cases, tmp_path):
    write_model(tmp_path / "model", train(cases, generated=4, epochs=60))
    log = cases / "ours" / "north" / "fail.log"
    assert logscope.scan(log).incidents[0].line == 2
    high = [each.line for each in logscope.scan(log, model=tmp_path / "model").incidents if each.severity == "high"]
    assert high == [LABELLED]
    assert not any(b"quota" in file.read_bytes() for file in (tmp_path / "model").iterdir())


def test_a_model_of_other_features_is_refused(cases, tmp_path):
    contents = train(cases, generated=4, epochs=1)
    contents.manifest["features_version"] += 1
    write_model(tmp_path / "model", contents)
    with pytest.raises(LogscopeError, match="Train it again"):
        logscope.scan(cases / "ours" / "north" / "fail.log", model=tmp_path / "model")


@pytest.mark.parametrize(
    ("truth", "message"),
    [
        ("{", "not a JSON object"),
        ("[3]", "not a JSON object"),
        ({"lines": []}, "must list line numbers"),
        ({"lines": ["3"]}, "must list line numbers"),
        ({"lines": [9000]}, "past its end"),
    ],
)
def test_a_bad_case_is_named(tmp_path, truth, message):
    write_case(tmp_path / "odd", truth)
    with pytest.raises(LogscopeError, match=message) as raised:
        train(tmp_path)
    assert "odd" in str(raised.value)


def test_a_folder_without_cases_says_what_one_is(tmp_path):
    with pytest.raises(LogscopeError, match="holds no cases"):
        train(tmp_path)


def test_the_shipped_card_credits_its_data():
    card = open_model("failure-line").card
    assert "LogChunks" in card
    assert "CiDiff" in card


def test_the_benchmark_trains_by_command_and_scores_held_out_cases(cases):
    (cases / "theirs").mkdir()
    (cases / "ours" / "south").rename(cases / "theirs" / "south")
    script = Path(__file__).parents[2] / "benchmarks" / "triage.py"
    options = ["--folds=2", "--set=generated=4", "--set=epochs=60", "--train-on", "ours", "theirs"]
    figures = json.loads(subprocess.check_output([sys.executable, script, cases, *options]))
    assert figures == {f"{name} hit@{n}": 1.0 for name in ("ours", "theirs") for n in (1, 3)}
