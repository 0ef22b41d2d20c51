"""Files saved by version 1 of each format. Never regenerate them: a new version adds its own beside them."""

from pathlib import Path

import pytest

import logscope
from logscope.analysis.baseline.profile import Baseline
from logscope.analysis.expected import Expected
from logscope.config import load_settings
from logscope.model_files.folder import open_model
from logscope.models.vocabulary import UNKNOWN, Vocabulary
from logscope.store.marks import Mark, load_marks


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


def covered_templates(expected, log):
    columns = log.columns()
    return set(columns.template[expected.covers(log, columns.ids, columns.template)].tolist())


def test_expected_list():
    expected = Expected(Path("/srv/shop"))

    assert (expected.list(), expected.problems) == (["printer <N> is out of paper"], [])
    assert covered_templates(expected, logscope.read("app.log")) == {1}


def test_configuration(monkeypatch):
    monkeypatch.setenv("LOGSCOPE_CONFIG", "config-version-1.toml")

    settings = load_settings()

    assert (settings.timezone, settings.date_order, settings.spool_mb, settings.theme) == ("UTC", "dmy", 512, "light")
    assert list(settings.formats) == ["gate"]
    assert settings.sources == {"db*.log": {"timezone": "America/New_York", "offset_seconds": 30}}


# The folder with-secrets was stored when masking knew fewer secrets, and ran on templates that had cut them up.
OLD_SECRET = "Swordfish-4x2-Marlin"


@pytest.fixture(params=[OLD_SECRET, "Zq8vKx2mWp4Tn7Lb", "Heron_9k1_Osprey"])
def log_with_secrets(request):
    """The log from which those were stored, and the same after its secret has been changed."""
    Path("today.log").write_text(Path("with-secrets/app.log").read_text().replace(OLD_SECRET, request.param))
    return logscope.read("today.log")


def test_profile_of_a_log_with_secrets(log_with_secrets):
    assert Baseline.load("with-secrets/profile.json").match(log_with_secrets.templates).tolist() == list(range(9))


def test_model_of_a_log_with_secrets(log_with_secrets):
    vocabulary = Vocabulary.from_json(open_model("with-secrets/model").manifest["vocabulary"])

    events = vocabulary.encode(log_with_secrets, log_with_secrets.columns().ids).events

    # As commit 5d9c22c numbered them. It could not match the line with the cookie, and trained the model so.
    assert events[:9].tolist() == [2, 9, 3, 4, 5, 6, UNKNOWN, 8, 10]


def test_expected_marks_of_a_log_with_secrets(log_with_secrets):
    expected = Expected(Path("/srv/pay"))

    assert (covered_templates(expected, log_with_secrets), expected.problems) == (set(range(1, 9)), [])


def test_a_mark_that_was_stored_with_its_secret_is_listed_without_it_and_can_be_undone():
    expected = Expected(Path("/srv/pay"))

    assert "login with password=<SECRET> done" in expected.list()
    for template in expected.list():
        expected.remove(template)
    assert Expected(Path("/srv/pay")).list() == []


def test_diff_shows_no_secret_that_a_profile_kept(run):
    assert "Marlin" in Path("with-secrets/profile.json").read_text()
    Path("quiet.log").write_text("2025-03-04T10:01:47Z INFO order 1 placed\n" * 2000)

    changes = run("diff", "with-secrets/profile.json", "quiet.log", "--top", 0).out

    # The option stays readable if the profile's own log is still open in this process.
    assert "ran <PATH> -u root <SECRET> shop" in changes.replace("-p<SECRET>", "<SECRET>")
    assert "Swordfish" not in changes
    assert "Marlin" not in changes


def test_no_piece_of_a_secret_that_a_mark_or_a_model_kept_is_shown(child):
    """In a new process, where the messages that they were made from are not at hand."""
    Path("today.log").write_text("2025-03-04T10:01:47Z INFO ran /usr/bin/mysql -u root -pHeron shop\n" * 200)

    shown = child("""
        from pathlib import Path
        from logscope.analysis.expected import Expected

        print(*Expected(Path("/srv/pay")).list())
        logscope("scan today.log --model with-secrets/model --format json")
    """).stdout

    assert shown.count("ran <PATH> -u root") >= 2
    assert "Swordfish" not in shown
    assert "Marlin" not in shown
