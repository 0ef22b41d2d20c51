"""No command reaches for the network unless it is given a URL or a scheduler."""

import socket
from pathlib import Path

import pytest

WATCH = """
allowed = []

def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0] if "get" in event else arguments[1][0]
        if host not in allowed:
            print("NETWORK", event, host, file=sys.stderr, flush=True)
            os._exit(99)  # before anything is sent
    if event == "import" and arguments[0].startswith("onnxruntime.capi"):
        print("TELEMETRY OFF:", os.environ.get("ORT_DISABLE_TELEMETRY"), file=sys.stderr)

sys.addaudithook(watch)
"""
BUILD = (
    "$ make\ncc -c moon.c\nmoon.c:31:12: error: expected ';' before 'return'\nmake: *** [Makefile:3: moon.o] Error 1\n"
)


def commands(*lines):
    return "\n".join(f"assert not logscope({line!r})" for line in lines)


@pytest.fixture(autouse=True)
def telemetry_left_on(monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")


def test_ordinary_commands_connect_to_nothing(child):
    ordinary = commands(
        "app.log",
        "scan app.log --baseline profile-version-1.json -o report.html",
        "tail -",
        "templates app.log",
        "parse app.log -o records.parquet",
        "query 'select count(*) from log' app.log",
        "diff app.log app.log",
        "baseline app.log -o normal.json",
        "expect app.log --line 7",
        "models",
        "plugins",
    )

    result = child(WATCH, ordinary)

    assert result.returncode == 0, result.stderr


def test_a_local_cluster_stays_on_loopback(child):
    for host in "abc":
        Path(f"{host}.log").write_text(Path("app.log").read_text())

    result = child(WATCH, "allowed.append('127.0.0.1')", commands("fleet a.log b.log c.log --workers 1"))

    assert result.returncode == 0, result.stderr


def test_the_watch_sees_a_connection(child):
    with socket.create_server(("127.0.0.1", 0)) as server:
        result = child(WATCH, f"import socket; socket.socket().connect({server.getsockname()})")

    assert result.returncode == 99


@pytest.mark.parametrize(
    "code",
    [
        commands("scan build.log"),
        commands("scan app.log --model model-version-1"),
        commands("train app.log --method pca --window 2/1 -o new.model"),
        commands("train app.log --method autoencoder --window 2/1 --set epochs=1 -o new.model"),
        "from logscope import scan; scan('build.log')",
    ],
    ids=["failure line", "model", "training", "training with torch", "python"],
)
def test_telemetry_is_off_before_onnxruntime_loads(child, code):
    Path("build.log").write_text(BUILD)

    result = child(WATCH, code)

    assert result.returncode == 0, result.stderr
    assert {line for line in result.stderr.splitlines() if "TELEMETRY" in line} == {"TELEMETRY OFF: 1"}


def test_one_module_imports_onnxruntime():
    root = Path(__file__).parents[2]
    modules = [path for name in ("logscope", "plugins") for path in (root / name).rglob("*.py")]

    importers = [
        path.relative_to(root).as_posix()
        for path in modules
        if "import onnxruntime" in (text := path.read_text()) or "from onnxruntime" in text
    ]

    assert importers == ["logscope/model_files/graph.py"]
