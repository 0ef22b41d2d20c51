"""Each kind of save, cut short in a real process."""

import os
import shutil
import signal
from pathlib import Path

import pytest

from logscope.atomic_write import write_atomically
from logscope.model_files.folder import ModelContents, open_model, write_model

SETUP = """
import resource
from pathlib import Path
import numpy as np
from logscope import read
from logscope.analysis.expected import Expected
from logscope.model_files.folder import ModelContents, write_model
from logscope.store.marks import Mark, save_mark

def before_rename(signal_number):
    sys.addaudithook(lambda event, _: event == "os.rename" and os.kill(os.getpid(), signal_number))
"""
SAVES = {
    "model": "write_model(Path('model-version-1'), ModelContents('new', 'new', arrays={'a': np.ones(9)}))",
    "profile": "sys.exit(logscope('baseline app.log --until 10:00:20 -o profile-version-1.json'))",
    "note": "save_mark(read('app.log'), Mark(6, 6, 'edited'))",
    "expected": "Expected(Path('/srv/shop')).add('printer <N> is out of paper')",
    "output": "sys.exit(logscope('parse app.log --format csv -o config-version-1.toml'))",
}
FULL_DISK = "resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20))"
KILLS = {
    # By default this signal ends the process as kill -9 does, and it comes in the middle of the write.
    "midway": (
        f"resource.setrlimit(resource.RLIMIT_CORE, (0, 0)); signal.signal(signal.SIGXFSZ, signal.SIG_DFL); {FULL_DISK}",
        signal.SIGXFSZ,
    ),
    "at the last moment": ("before_rename(signal.SIGKILL)", signal.SIGKILL),
}


def files(*, drafts=True):
    found = [path for path in Path().rglob("*") if drafts or ".logscope-" not in str(path)]
    return {path: path.is_file() and path.read_bytes() for path in found}


@pytest.mark.parametrize("kill", KILLS)
@pytest.mark.parametrize("save", SAVES)
def test_a_killed_save_leaves_the_old_data(child, save, kill):
    before, (fault, number) = files(), KILLS[kill]

    assert child(SETUP, fault, SAVES[save]).returncode == -number
    assert files(drafts=False) == before


@pytest.mark.parametrize("save", SAVES)
def test_a_full_disk_is_named_and_changes_nothing(child, save):
    before = files()

    result = child(SETUP, FULL_DISK, SAVES[save])

    assert "Cannot write" in result.stderr.splitlines()[-1]
    assert files() == before


@pytest.mark.parametrize("save", ["profile", "output"])
def test_sigterm_leaves_no_draft(child, save):
    before = files()

    result = child(SETUP, "before_rename(signal.SIGTERM)", SAVES[save])

    assert (result.returncode, result.stderr, files()) == (143, "", before)


def test_a_draft_left_by_a_kill_is_not_read_as_a_log_and_blocks_no_later_save(child):
    Path("out").mkdir()
    save = SAVES["model"].replace("model-version-1", "out")
    assert child(SETUP, "before_rename(signal.SIGKILL)", save).returncode == -signal.SIGKILL
    [draft] = Path("out").iterdir()
    shutil.copy("app.log", draft)
    shutil.copy("app.log", "out")

    assert child(SETUP, "print(len(read('out').sources))").stdout == "1\n"

    Path("out/app.log").unlink()
    write_model(Path("out"), ModelContents("again", "test"))
    assert open_model("out").method == "again"


def test_a_private_file_stays_private_when_it_is_replaced():
    path = Path("profile-version-1.json")
    path.chmod(0o600)

    write_atomically(path, b"new")

    assert path.stat().st_mode & 0o777 == 0o600


def test_a_read_only_home_stops_only_saving(child, folder, monkeypatch):
    (folder / "home").mkdir(0o555)
    monkeypatch.setenv("HOME", str(folder / "home"))
    for name in [name for name in os.environ if name.startswith("XDG_")]:
        monkeypatch.delenv(name)
    # Permissions bind root only once it has given up the right to ignore them.
    under = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] if os.getuid() == 0 else []
    if under and not (shutil.which("setpriv") and child(under=under).returncode == 0):
        pytest.skip("needs setpriv, or a user other than root")

    result = child(
        """
        assert not logscope("scan app.log --model model-version-1 -o report.txt") and not logscope("expect")
        sys.exit(logscope("expect app.log --matching printer"))
        """,
        under=under,
    )

    assert result.returncode == 2
    assert "Cannot write" in result.stderr and "Permission denied" in result.stderr
    assert "label service refused" in Path("report.txt").read_text()
