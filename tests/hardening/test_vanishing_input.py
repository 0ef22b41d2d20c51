"""A log that is deleted or emptied after it was opened, and a command that is told to stop."""

import os
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from logscope.config import Settings
from logscope.pipeline import investigate, open_log


def test_a_deleted_log_is_still_investigated():
    with closing(open_log(["app.log"], Settings())) as loader:
        log = loader.load()
        os.unlink("app.log")

        assert "label service refused" in investigate(log, Settings()).update().incidents[0].title
        assert log.texts()[-1].endswith("refused order 1039")


@pytest.mark.parametrize("new_text", ["", "other text\n" * 1000], ids=["emptied", "rewritten"])
def test_a_log_truncated_once_read_keeps_its_records_and_says_that_their_text_is_gone(new_text):
    with closing(open_log(["app.log"], Settings())) as loader:
        log = loader.load()
        Path("app.log").write_text(new_text)

        report = investigate(log, Settings()).update()

        assert len(log.to_frame()) == len(log.fields()) == 45
        assert not any("other" in text for text in log.texts())
        assert not [notice for notice in report.notices if "set aside" in notice.text]
        assert any("truncated" in notice.text for notice in report.notices)


def test_sigterm_ends_a_tail_quietly_and_leaves_no_file():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(["logscope", "tail", "--format", "jsonl"], **pipes) as tail:
        tail.stdin.write(Path("app.log").read_bytes() + b"2025-03-04T10:01:00.000+00:00 FATAL out of memory\n")
        tail.stdin.flush()
        assert tail.stdout.readline()

        tail.send_signal(signal.SIGTERM)

        assert (tail.wait(60), tail.stderr.read(), os.listdir("temporary")) == (143, b"", [])


BUSY_PLUGIN = """
import atexit, sys
from logscope.api import hookimpl
from logscope.api.models import Graph, open_model

class Busy:
    name = "busy"

    def detect(self, view):
        atexit.register(print, "tidied", file=sys.stderr)
        (path,) = open_model("with-secrets/model").graphs.values()
        Graph(path, threads=1)
        print("working", file=sys.stderr)
        while True:
            Graph(path, threads=1)

@hookimpl
def logscope_detectors():
    return [Busy()]
"""


def test_sigterm_ends_a_tail_quietly_while_a_detector_is_inside_onnxruntime():
    Path("busy.py").write_text(BUSY_PLUGIN)
    command = [sys.executable, "-m", "logscope", "tail", "app.log", "--plugin", "busy.py", "--detector", "busy"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as tail:
        assert tail.stderr.readline() == b"working\n"

        tail.send_signal(signal.SIGTERM)

        assert (tail.wait(60), tail.stderr.read()) == (143, b"tidied\n")
