"""Training the model of words."""

import json
import lzma

import pytest

from logscope.api import LogscopeError
from logscope.api.models import Job, WordModel, open_model
from logscope.model_files.folder import write_model
from logscope.testing import make_log
from logscope_training.message_words.trainer import TRAINER


def train(*paths):
    return TRAINER.train(Job(make_log([]), paths=[str(path) for path in paths], settings={"epochs": 2}))


def test_a_trained_model_learns_words_from_both_kinds_of_file(tmp_path):
    rows = [f"pump {n} {word},{level}" for n in range(800) for word, level in (("purrs", "info"), ("wobbles", "warn"))]
    (tmp_path / "levels.csv").write_text("\n".join(["static_text,log_level", *rows]))
    anomalies = "".join(f'anomaly "pump {n} sputters"\n' for n in range(800))
    (tmp_path / "anomalies.txt.xz").write_bytes(lzma.compress(anomalies.encode()))
    write_model(tmp_path / "model", train(tmp_path / "levels.csv", tmp_path / "anomalies.txt.xz"))
    scores = WordModel.open(tmp_path / "model").scores(["pump purrs", "pump wobbles", "pump sputters"])
    assert scores[0, 0] + 0.1 < scores[1:, 0].min()


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("absent.csv", None, "Cannot read"),
        ("other.csv", "a,b\n1,2\n", "lacks the columns"),
        ("empty.csv", "", "is damaged"),
        ("cut.txt.xz", "not xz", "is damaged"),
        ("one-sided.txt", 'anomaly "it broke"\n', "both kinds"),
    ],
)
def test_unusable_statements_are_refused(tmp_path, name, text, message):
    if text is not None:
        (tmp_path / name).write_text(text)
    with pytest.raises(LogscopeError, match=message):
        train(tmp_path / name)


def test_a_model_of_other_features_is_refused(tmp_path):
    manifest = json.loads((open_model(WordModel.NAME).path / "manifest.json").read_text())
    manifest |= {"arrays": {}, "graphs": {}, "model": {"features_version": 0}}
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(LogscopeError, match="another version"):
        WordModel.open(tmp_path)
