import subprocess
from types import SimpleNamespace

import pytest

from logscope.testing import Clock

FLAG_PLUGIN = """
from dataclasses import dataclass
from logscope.api import Finding, hookimpl

@dataclass(frozen=True)
class Options:
    score: float = 0.9
    word: str = "boom"

class Flag:
    '''Flags a word.'''
    name = "flag"
    options = Options()

    def detect(self, view):
        for record in view.records(matching=self.options.word):
            yield Finding(record.id, self.options.score, f"it says {self.options.word}", title=record.message)

@hookimpl
def logscope_detectors():
    return [Flag()]
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """An empty working folder, and a user with no settings."""
    (tmp_path / "settings").mkdir()
    (tmp_path / "settings/config.toml").touch()
    monkeypatch.setenv("LOGSCOPE_CONFIG", str(tmp_path / "settings/config.toml"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def config(folder):
    return folder / "settings/config.toml"


@pytest.fixture
def shell():
    def shell(script, **options):
        done = subprocess.run(["bash", "-c", script], capture_output=True, text=True, timeout=240, **options)
        return SimpleNamespace(status=done.returncode, out=done.stdout, err=done.stderr)

    return shell


@pytest.fixture
def write(folder):
    def write(name, lines):
        (folder / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        return name

    return write


@pytest.fixture
def app_log(write):
    """301 records, of which line 201 is the only error."""
    clock = Clock()
    return write(
        "app.log",
        clock.lines("INFO served request {n} status=200", times=200)
        + clock.lines("ERROR boom in checkout password=hunter2 status=500")
        + clock.lines("INFO served request {n} status=200", times=100),
    )


@pytest.fixture
def flag(folder):
    """Arguments that run one detector with a known verdict, so that tests don't depend on the built-in ones."""
    (folder / "flag.py").write_text(FLAG_PLUGIN)
    return ["--plugin", str(folder / "flag.py"), "--detector", "flag"]
