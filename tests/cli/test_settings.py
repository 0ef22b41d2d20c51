import json
from pathlib import Path

import pytest

import logscope

KEPT_CONFIG = Path(__file__).parents[1] / "fixtures/stored/config-version-1.toml"


def times(result):
    assert result.status == 0, result.err
    return [json.loads(line)["time"][11:19] for line in result.out.splitlines()]


@pytest.fixture
def zoneless(write):
    return write("db.log", ["2025-03-04 12:00:00 INFO up"])


def test_a_flag_beats_the_environment_which_beats_the_file(run, config, zoneless, monkeypatch):
    config.write_text('timezone = "Europe/Paris"')
    assert times(run("parse", zoneless)) == ["11:00:00"]

    monkeypatch.setenv("LOGSCOPE_TIMEZONE", "Asia/Tokyo")
    assert times(run("parse", zoneless)) == ["03:00:00"]
    assert times(run("parse", zoneless, "--timezone", "UTC")) == ["12:00:00"]


def test_a_version_1_file_still_opens(run, write, zoneless, monkeypatch):
    monkeypatch.setenv("LOGSCOPE_CONFIG", str(KEPT_CONFIG))
    write("gate.log", ["gate 7 <error> at 03/04/2025 10:00:00 : jammed"])

    record = json.loads(run("parse", "gate.log").out)

    assert (record["time"][:19], record["level"], record["message"]) == ("2025-04-03T10:00:00", "error", "jammed")
    assert times(run("parse", zoneless)) == ["17:00:30"]


def test_a_file_saved_on_windows_reads_the_same(run, config, zoneless):
    config.write_bytes(b'\xef\xbb\xbf# mine\r\ntimezone = "Europe/Paris"\r\n')

    assert times(run("parse", zoneless)) == ["11:00:00"]


def test_detector_options_come_from_the_file_and_set_overrides_them(run, config, app_log, flag):
    config.write_text('[detectors.flag]\nword = "absent"\nscore = 1')

    assert run("scan", app_log, *flag, "--fail-on", "low").status == 0
    assert run("scan", app_log, *flag, "--fail-on", "high", "--set", "flag.word=boom").status == 1


def test_options_kept_for_a_detector_that_is_not_loaded_do_not_stop_a_scan(run, config, app_log):
    config.write_text("[detectors.absent]\nlimit = 1")

    result = run("scan", app_log)

    assert result.status == 0
    assert "absent" in result.err


@pytest.mark.parametrize(
    ("assignment", "message"),
    [("flag.score=much", "not a valid float"), ("flag.colour=red", "score, word"), ("flak.score=1", "mean flag?")],
)
def test_a_bad_detector_option_is_explained(run, app_log, flag, assignment, message):
    result = run("scan", app_log, *flag, "--set", assignment)

    assert result.status == 2
    assert message in result.err


def test_paths_in_the_file_are_relative_to_it_and_not_to_the_working_folder(run, config, app_log, flag):
    config.write_text('plugin = ["flag.py"]')

    result = run("scan", app_log)

    assert result.status == 2
    assert str(config.with_name("flag.py")) in result.err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("version = 2", "version 2"),
        ('timezon = "UTC"', "Did you mean timezone?"),
        ("timezone = ", "TOML"),
        ('timezone = ["UTC", "CET"]', "one value"),
        ("spool_mb = 0", "spool_mb"),
        ('date_order = "ddd"', "date_order"),
        ("formats = 3", "regex"),
        ("[formats]\nbad = '(?P<message>'", "'bad'"),
        ("[sources.db]\nzone = 'UTC'", "offset_seconds"),
        ("[sources.db]\noffset_seconds = nan", "offset_seconds"),
    ],
)
def test_a_bad_file_is_explained_in_a_line(run, config, zoneless, text, message):
    config.write_text(text)

    result = run("parse", zoneless)

    assert (result.status, len(result.err.splitlines())) == (2, 1)
    assert message in result.err


def test_python_takes_the_same_settings(config, zoneless, app_log, flag):
    config.write_text('timezone = "Europe/Paris"')

    report = logscope.scan(Path(app_log), plugin=flag[1], detector="flag", set=["flag.score=0.3"])

    assert logscope.read(zoneless).to_frame()["time"][0].hour == 11
    assert [(incident.line, incident.severity) for incident in report.incidents] == [(201, "low")]
    with pytest.raises(logscope.LogscopeError, match="gone"):
        logscope.scan("gone.log")


def test_a_profile_is_never_read_as_one_of_several_healthy_logs(run, app_log):
    run("baseline", app_log, "-o", "normal.json")

    result = run("scan", app_log, "--baseline", app_log, "--baseline", "normal.json")

    assert (result.status, result.err) == (
        2,
        "logscope: normal.json is a profile, so it must be the only --baseline.\n",
    )


def test_read_does_not_ignore_a_filter_in_silence(app_log):
    with pytest.raises(TypeError, match="filter"):
        logscope.read(app_log, filter="level>=error")
