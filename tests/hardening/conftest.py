import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

STORED = Path(__file__).parents[1] / "fixtures/stored"
# Gives a child process `logscope("scan app.log")`, which returns the exit status.
PRELUDE = """
import os, shlex, signal, sys

def logscope(words):
    from logscope.cli import main
    sys.argv = ["logscope", *shlex.split(words)]
    try:
        main()
    except SystemExit as stop:
        return stop.code
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """A working folder that holds the stored files, and a user whose notes and marks are the stored ones."""
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    (tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data-version-1"))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def child():
    def child(*code, under=()):
        command = [*under, sys.executable, "-B", "-c", "\n".join(map(textwrap.dedent, (PRELUDE, *code)))]
        return subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, timeout=600)

    return child
