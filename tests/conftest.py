import os

import pytest

import logscope

os.environ["ORT_DISABLE_TELEMETRY"] = "1"


@pytest.fixture(autouse=True)
def own_home(tmp_path_factory, monkeypatch):
    """No test sees the settings, notes or time zone of whoever runs it."""
    home = tmp_path_factory.mktemp("home")
    for name in [name for name in os.environ if name.startswith("LOGSCOPE_")]:
        monkeypatch.delenv(name)
    for kind in ("CONFIG", "DATA", "CACHE", "STATE"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(home / kind.lower()))
    monkeypatch.setenv("TZ", "UTC")


@pytest.fixture
def read_text(tmp_path):
    """Saves text as a file and reads it as a user would. `modified` is the file's time, in epoch seconds."""

    def read(text, modified=1_741_200_000, **options):
        path = tmp_path / "app.log"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        os.utime(path, (modified, modified))
        return logscope.read(path, **options)

    return read
