"""The real journalctl, on journal files that systemd-journal-remote writes."""

import itertools
import os
import shutil
import subprocess
import time

import psutil
import pytest

import logscope
from logscope.testing import follow_url, read_url

WRITER = shutil.which("systemd-journal-remote", path="/usr/lib/systemd:/lib/systemd") or "systemd-journal-remote"


class Journal:
    def __init__(self, folder):
        self.folder, self._numbers = folder, itertools.count(1)
        folder.mkdir()

    def url(self, unit=""):
        return f"journal://{unit}?directory={self.folder}"

    def write(self, *entries, file="system"):
        """Each is a unit, a message, and perhaps how many seconds ago it was written."""
        export = ""
        for unit, message, *ago in entries:
            fields = {
                "__REALTIME_TIMESTAMP": int((time.time() - sum(ago)) * 1e6),
                "__MONOTONIC_TIMESTAMP": next(self._numbers),
                "_BOOT_ID": "1" * 32,
                "_SYSTEMD_UNIT": f"{unit}.service",
                "PRIORITY": 6,
                "MESSAGE": message,
            }
            export += "".join(f"{name}={value}\n" for name, value in fields.items()) + "\n"
        output = f"--output={self.folder}/{file}.journal"
        subprocess.run(
            [WRITER, output, "--split-mode=none", "-"], input=export.encode(), check=True, capture_output=True
        )


@pytest.fixture
def journal(needs, tmp_path):
    needs("journalctl", WRITER)
    return Journal(tmp_path / "journal")


def messages(log):
    return log.messages(log.ids).to_list()


def test_units_are_chosen_and_long_messages_are_whole(journal):
    long = "long " * 2000 + "end"
    journal.write(("web", "one"), ("db", long), ("getty@tty1", "three"))
    assert messages(read_url(journal.url())) == ["one", long, "three"]
    assert messages(read_url(journal.url("web"))) == ["one"]
    assert messages(read_url(journal.url("web,getty@tty1.service"))) == ["one", "three"]


def test_since_is_passed_on(journal):
    journal.write(("web", "old", 7200), ("web", "new"))
    log = read_url(journal.url(), since="1h")
    assert (messages(log), log.lines_read) == (["new"], 1)


def test_unit_that_died_is_the_suspect(journal):
    usual = [("web", f"INFO served /items/{ago}", ago) for ago in range(300, 0, -1)]
    death = [("db", "FATAL could not write to the log: no space left on device", 50.5)]
    death += [("init", "db.service: Main process exited, code=exited, status=1/FAILURE", 50.4)]
    journal.write(*sorted(usual + death, key=lambda entry: -entry[2]))
    top = logscope.scan(journal.url()).incidents[0]
    assert (top.severity, top.suspects[0].name, "no space left" in top.title) == ("high", "db", True)


@pytest.mark.parametrize("unit", ["absent", "--rotate", "$(reboot)"])
def test_unit_with_no_entries_is_one_line(journal, run, unit):
    journal.write(("web", "one"))
    result = run("scan", journal.url(unit))
    assert (result.status, result.err.count("\n"), "no such entries" in result.err) == (2, 1, True)
    assert os.listdir(journal.folder) == ["system.journal"]


@pytest.mark.parametrize("history", [[], ["zero"]])
def test_tail_goes_on_through_a_new_file_and_a_killed_journalctl(journal, history):
    journal.write(("db", "other"), *(("web", message) for message in history))
    with follow_url(journal.url("web")) as tail:
        journal.write(("web", "one"), ("db", "other"), ("web", "two"))
        tail.wait_until(lambda: "two" in messages(tail.log))
        [journalctl] = [each for each in psutil.Process().children() if each.name() == "journalctl"]
        journalctl.kill()
        journal.write(("web", "three"), file="next")
        tail.wait_until(lambda: "three" in messages(tail.log))
        journal.write(("web", "four"), file="next")
        tail.wait_until(lambda: "four" in messages(tail.log))
        tail.read_for(0.5)
        assert messages(tail.log) == [*history, "one", "two", "three", "four"]
