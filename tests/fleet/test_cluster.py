import gzip
import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

STALL = """
import os, time
from logscope.api import hookimpl

class Stall:
    '''Holds up the first process to run it, and says which that is.'''
    name = "stall"
    budget_seconds = 300

    def detect(self, view):
        try:
            os.symlink(str(os.getpid()), {marker!r})
        except FileExistsError:
            return []
        time.sleep(300)

@hookimpl
def logscope_detectors():
    return [Stall()]
"""

CRASH = """
import os
from logscope.api import hookimpl

class Crash:
    name = "crash"

    def detect(self, view):
        return os._exit(1) if "host-001" in view.log.sources[0].handle.path else []

@hookimpl
def logscope_detectors():
    return [Crash()]
"""


def wait_for(condition):
    deadline = time.monotonic() + 200
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@pytest.fixture
def dask(tmp_path, loopback_only):
    """A real scheduler and two workers. Gives its address, and the workers by process id."""
    started = []

    def start(*arguments):
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *arguments, *local]
        environment = os.environ | {"TMPDIR": str(tmp_path)}
        started.append(subprocess.Popen(command, stderr=subprocess.DEVNULL, env=environment))
        return started[-1]

    try:
        details = tmp_path / "scheduler.json"
        start("scheduler", "--port", "0", "--scheduler-file", details)
        wait_for(lambda: details.exists() and details.read_text().endswith("\n}"))
        address = json.loads(details.read_text())["address"]
        workers = [start("worker", address, "--nthreads", "1", "--no-nanny") for _ in range(2)]
        yield address, {worker.pid: worker for worker in workers}
    finally:
        for process in started:
            process.kill()
            process.wait()


def test_killed_worker_does_not_change_the_result(cli, dask, hosts, tmp_path):
    address, workers = dask
    folder, faulty = hosts(10, 2)
    marker = tmp_path / "stalled"
    (tmp_path / "stall.py").write_text(STALL.format(marker=str(marker)))
    arguments = ["fleet", folder.name, "--format", "json", "--plugin", "stall.py"]

    with ThreadPoolExecutor() as pool:
        running = pool.submit(cli, *arguments, "--scheduler", address, cwd=tmp_path)
        wait_for(lambda: marker.is_symlink() or running.done())
        workers[int(os.readlink(marker))].send_signal(signal.SIGKILL)
    remote, local = running.result(), cli(*arguments, "--workers", 2, cwd=tmp_path)

    assert (remote.returncode, remote.stderr, local.returncode, local.stderr) == (0, "", 0, "")
    assert remote.stdout == local.stdout
    assert {member["name"] for member in json.loads(local.stdout)["members"][:2]} == set(faulty)


def test_corrupt_member_costs_a_notice(cli, hosts, tmp_path):
    folder, faulty = hosts(6, 1)
    (folder / "broken.gz").write_bytes(gzip.compress(b"text")[:11])
    (tmp_path / "scratch").mkdir()
    result = cli("fleet", folder, "--workers", 1, env=os.environ | {"TMPDIR": str(tmp_path / "scratch")})
    assert (result.returncode, result.stderr) == (2, "logscope: Cannot read broken.gz: the gzip data ends early.\n")
    assert result.stdout.startswith("6 hosts or runs")
    assert f"1. {faulty[0]}" in result.stdout
    assert os.listdir(tmp_path / "scratch") == []


def test_member_that_kills_its_workers_is_the_only_one_lost(cli, hosts, tmp_path):
    folder, _ = hosts(4, 0, lines=50)
    (tmp_path / "crash.py").write_text(CRASH)
    impatient = os.environ | {"DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "0"}
    result = cli("fleet", folder, "--plugin", tmp_path / "crash.py", "--workers", 1, env=impatient)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "host-001: every worker that tried it died" in result.stderr
    assert result.stdout.startswith("3 hosts or runs")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--timezone", "Mars/Base"], "Mars/Base"),
        (["--detector", "nope"], "nope"),
        (["--scheduler", "no://x"], "no://x"),
    ],
)
def test_bad_option_is_one_error(cli, hosts, options, cause):
    result = cli("fleet", hosts(3, 0)[0], *options)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert cause in result.stderr
