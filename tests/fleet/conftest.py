import os
import subprocess
import sys

import pytest

from logscope.demo import fleet

LOOPBACK_ONLY = """
import sys

def refuse(event, arguments):
    if event in ("socket.connect", "socket.bind", "socket.sendto") and isinstance(arguments[1], tuple):
        if arguments[1][0] not in ("127.0.0.1", "::1"):
            with open({record!r}, "a") as file:
                print(event, arguments[1], file=file)
            raise OSError("not loopback")

sys.addaudithook(refuse)
"""


@pytest.fixture
def loopback_only(tmp_path_factory, monkeypatch):
    """Child processes cannot use any other address, and the test fails if one tries."""
    folder = tmp_path_factory.mktemp("guard")
    record = folder / "refused"
    record.touch()
    (folder / "sitecustomize.py").write_text(LOOPBACK_ONLY.format(record=str(record)))
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
    yield
    assert record.read_text() == ""


@pytest.fixture
def cli(loopback_only):
    def run(*arguments, **options):
        command = [sys.executable, "-m", "logscope", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, timeout=300, check=False, **options)

    return run


@pytest.fixture
def hosts(tmp_path):
    """Writes generated hosts. Returns their folder, and the faulty ones in the order in which they failed."""

    def write(count, faulty, lines=600):
        onsets = {}
        for name, run in fleet(1, count, faulty, lines=lines):
            run.write(tmp_path / "hosts" / name)
            if run.truth:
                onsets[name] = run.truth.start
        return tmp_path / "hosts", sorted(onsets, key=onsets.get)

    return write
