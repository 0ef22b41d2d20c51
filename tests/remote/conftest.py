import os
import shutil
import signal
import subprocess
import tempfile

import pytest
from hosts.cluster import PROGRAMS, Cluster
from hosts.docker_daemon import DockerDaemon
from hosts.sshd import SSHD, Sshd


def heed_signals():
    """A test run in the background, or under nohup, would pass on that these are ignored."""
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


def require(*programs):
    """`.ci/run` installs these, so there a missing one is a failure."""
    if missing := [name for name in programs if not shutil.which(name)]:
        (pytest.fail if os.environ.get("REQUIRE_PROGRAMS") else pytest.skip)(f"needs {', '.join(missing)}")


@pytest.fixture
def needs():
    return require


@pytest.fixture(scope="module")
def running_cluster(tmp_path_factory):
    require(*PROGRAMS)
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    try:
        cluster.start()
        yield cluster
    finally:
        cluster.stop()


@pytest.fixture
def cluster(running_cluster, monkeypatch, tmp_path):
    monkeypatch.setenv("KUBECONFIG", str(running_cluster.kubeconfig))
    monkeypatch.setenv("HOME", str(tmp_path))
    running_cluster.kubelet.requests.clear()
    return running_cluster


@pytest.fixture
def shop(cluster):
    return cluster.namespace()


@pytest.fixture
def daemon(monkeypatch):
    require("docker")
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, DockerDaemon(f"{folder}/socket") as daemon:
        monkeypatch.setenv("DOCKER_HOST", f"unix://{folder}/socket")
        monkeypatch.setenv("DOCKER_CONFIG", folder)
        monkeypatch.delenv("DOCKER_CONTEXT", raising=False)
        yield daemon
        daemon.shutdown()


@pytest.fixture
def start_sshd(tmp_path_factory, monkeypatch):
    require("ssh", SSHD or "sshd")
    started = []

    def start(*settings):
        started.append(server := Sshd(tmp_path_factory.mktemp("sshd"), *settings))
        monkeypatch.setenv("PATH", str(server.bin), prepend=os.pathsep)
        return server

    yield start
    for server in started:
        server.stop()


@pytest.fixture
def sshd(start_sshd):
    return start_sshd()


@pytest.fixture
def spawn(tmp_path):
    """Starts the real command, with its output in pipes."""
    started = []

    def spawn(*arguments):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
        started.append(
            subprocess.Popen(["logscope", *arguments], text=True, cwd=tmp_path, preexec_fn=heed_signals, **pipes)
        )
        return started[-1]

    yield spawn
    for process in started:
        process.kill()
        process.communicate()
