"""Files saved by version 1 of each format. Never regenerate them: a new version adds its own beside them."""

from pathlib import Path

import logscope
from logscope.analysis.baseline import Baseline
from logscope.analysis.expected import Expected
from logscope.config import load_settings
from logscope.models.folder import open_model
from logscope.store.notes import Mark, load_marks


def test_model():
    model = open_model("model-version-1")
    report = logscope.scan("app.log", model="model-version-1")

    assert (model.method, list(model.arrays), list(model.graphs)) == ("invariants", ["usual_counts"], ["model"])
    assert (len(model.manifest["vocabulary"]["events"]), model.manifest["window"]["size"]) == (6, 20)
    assert "invariants" in model.card
    assert any("100% of the records are unknown" in notice.text for notice in report.notices)


def test_profile():
    profile = Baseline.load("profile-version-1.json")

    assert [sum(usual.counts) for usual in profile.usual] == [40, 4, 1]
    assert (profile.seconds, profile.usual[0].values["duration"].median) == (44, 0.025)
    assert profile.knows(logscope.read("app.log").templates).tolist() == [True] * 3


def test_notes():
    assert load_marks(logscope.read("app.log")) == [Mark(6, 6, "the tray, again"), Mark(40, 44, "señal: from here on")]


def test_expected_list():
    expected = Expected(Path("/srv/shop"))

    assert (expected.list(), expected.problems) == (["printer <N> is out of paper"], [])
    assert expected.match(logscope.read("app.log").templates).tolist() == [-1, 0, -1]


def test_configuration(monkeypatch):
    monkeypatch.setenv("LOGSCOPE_CONFIG", "config-version-1.toml")

    settings = load_settings()

    assert (settings.timezone, settings.date_order, settings.spool_mb, settings.theme) == ("UTC", "dmy", 512, "light")
    assert list(settings.formats) == ["gate"]
    assert settings.sources == {"db*.log": {"timezone": "America/New_York", "offset_seconds": 30}}
