"""The hooks for sources and commands, as a plugin's author meets them."""

import gzip
import os
import pty
import subprocess
import sys
import threading
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest
from hosts import wait_for

from logscope.api import LogscopeError
from logscope.plugin_host.registry import registry_of
from logscope.testing import follow_url, read_url

EXAMPLE = Path(__file__).parents[2] / "examples/logscope-tmux/logscope_tmux.py"


@dataclass
class Own:
    read: object
    scheme: str = "own"


def line(second, text):
    return f"2025-03-04 10:00:{second:02} INFO {text}\n".encode()


def notices(log):
    return [notice.text for notice in log.notices]


@pytest.fixture
def install(tmp_path):
    """Names a plugin file in the user's settings."""

    def install(source):
        (tmp_path / "own.py").write_text(source)
        settings = Path(os.environ["XDG_CONFIG_HOME"], "logscope/config.toml")
        settings.parent.mkdir(parents=True)
        settings.write_text(f'version = 1\nplugin = ["{tmp_path}/own.py"]\n')

    yield install
    registry_of.cache_clear()


@pytest.mark.parametrize("is_tail", [False, True])
def test_histories_are_merged_by_time_however_late_they_come(is_tail):
    def read(fetch):
        fetch.source("late").write(line(2, "second") + line(4, "fourth"))
        fetch.pause(0.3)
        fetch.source("early").write(line(1, "first") + line(3, "third"))

    if is_tail:
        with follow_url("own://", Own(read)) as tail:
            tail.wait_until(lambda: len(tail.log) == 4)
            log, messages = tail.log, tail.log.messages(tail.log.ids)
    else:
        messages = (log := read_url("own://", Own(read))).messages(log.ids)
    assert (messages.to_list(), log.notices) == (["first", "second", "third", "fourth"], [])


def test_tail_does_not_wait_for_a_silent_task_while_others_talk():
    def read(fetch):
        fetch.task("silent", lambda: fetch.pause(600))
        fetch.caught_up()
        with fetch.source("talker") as sink:
            while True:
                sink.write(line(1, "hello"))
                fetch.pause(0.2)

    with follow_url("own://", Own(read)) as tail:
        tail.wait_until(lambda: tail.texts)
        assert notices(tail.log) == ["silent has not answered yet. The rest is shown meanwhile."]


def test_whole_source_may_be_compressed_and_names_its_service():
    def read(fetch):
        with fetch.source("a.gz", service="cart", whole=True) as sink:
            sink.write(gzip.compress(line(1, fetch.target + fetch.options(colour="red")["colour"])))

    log = read_url("own://a%20b/?colour=blue", Own(read))
    assert (log.messages(log.ids).to_list(), log.stated_services) == (["a b/blue"], {"a": "cart"})


def test_failure_of_one_task_is_one_notice_and_what_it_wrote_is_kept():
    def read(fetch):
        def broken():
            fetch.source("broken").write(line(1, "kept"))
            raise LogscopeError("the \x1b[31mdisk is gone")

        fetch.task("broken", broken)
        fetch.task("faulty", lambda: {}["key"])
        fetch.task("absent", lambda: fetch.output(["no-such-program"]))
        fetch.task("fine", lambda: fetch.source("fine").write(line(2, "fine")))

    log = read_url("own://", Own(read))
    absent, broken, faulty = sorted(notices(log))
    assert log.messages(log.ids).to_list() == ["kept", "fine"]
    assert absent == "Cannot read absent: no-such-program is not installed, or is not on PATH."
    assert broken == "Cannot read broken: the \ufffd[31mdisk is gone."
    assert "raised KeyError: 'key' (test_hooks.py, line" in faulty


@pytest.mark.parametrize(
    ("url", "program"),
    [("k8s://a", "kubectl"), ("docker://", "docker"), ("podman://", "podman"), ("journal://", "journalctl")],
)
def test_missing_tool_is_one_line_and_a_program_beside_the_log_is_never_run(run, monkeypatch, tmp_path, url, program):
    (tmp_path / program).write_text("#!/bin/sh\n: > ran\n")
    (tmp_path / program).chmod(0o755)
    (tmp_path / "app.log").write_bytes(line(1, "local"))
    monkeypatch.setenv("PATH", f".{os.pathsep}")
    result = run("parse", url, "app.log")
    assert (result.status, "local" in result.out, (tmp_path / "ran").exists()) == (2, True, False)
    assert result.err == f"logscope: Cannot read {url}: {program} is not installed, or is not on PATH.\n"


def test_few_tasks_run_at_once():
    running, most = set(), []

    def read(fetch):
        def work():
            running.add(threading.current_thread())
            most.append(len(running))
            fetch.pause(0.01)
            running.remove(threading.current_thread())

        for number in range(200):
            fetch.task(str(number), work)

    read_url("own://", Own(read))
    assert len(most) == 200
    assert 1 < max(most) <= 16


def test_programs_are_bounded_and_end_with_the_tail():
    def read(fetch):
        for _ in range(300):
            started.append(fetch.start(["sleep", "600"]).pid)

    def hold(fetch):
        fetch.task("many", lambda: read(fetch))
        fetch.caught_up()
        fetch.pause(600)

    started = []
    with follow_url("own://", Own(hold)) as tail:
        tail.wait_until(lambda: tail.log.notices)
        assert notices(tail.log) == ["Cannot read many: 256 programs are running for other logs. Name fewer."]
    assert len(started) == 256
    assert not any(map(psutil.pid_exists, started))


def test_progress_shows_on_a_terminal_and_prints_stay_out_of_results(install):
    install(
        "from logscope.api import hookimpl\n"
        "class Slow:\n"
        "    scheme = 'slow'\n"
        "    def read(self, fetch):\n"
        "        print('chatter')\n"
        "        fetch.source('a').write(b'hello\\n' * 50_000)\n"
        "        fetch.pause(1)\n"
        "@hookimpl\n"
        "def logscope_sources(): return [Slow()]\n"
    )
    screen, terminal = pty.openpty()
    done = subprocess.run(["logscope", "templates", "slow://"], stdout=subprocess.PIPE, stderr=terminal, text=True)
    shown = os.read(screen, 9999)
    os.close(screen), os.close(terminal)
    assert b"logscope: fetching 0.3 MB\r\x1b[K" in shown
    assert ("hello" in done.stdout, "chatter" in done.stdout) == (True, False)


def test_command_cannot_replace_a_built_in_one_and_its_fault_has_no_traceback(install, run, tmp_path):
    install(
        "import click\n"
        "from logscope.api import hookimpl\n"
        "@hookimpl\n"
        "def logscope_commands():\n"
        "    return [click.Command(name, callback=lambda: 1 / 0, help='Divide.') for name in ('scan', 'divide')]\n"
    )
    (tmp_path / "plain").write_bytes(line(1, "hello"))
    assert run("scan", "plain").status == run("plain").status == 0
    assert run("--help").out.count("Divide.") == 1
    result = run("divide")
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert "The command divide of plugin own raised ZeroDivisionError" in result.err


def test_example_reads_the_panes_of_a_session(install, needs, run, tmp_path):
    needs("tmux")
    install(EXAMPLE.read_text())
    server = f"logscope-test-{os.getpid()}"
    crash = f"{sys.executable} -c 'print(\"Starting api\"); import absent'; sleep 600"
    subprocess.run(["tmux", "-L", server, "-f", os.devnull, "new", "-d", "-s", "dev", "-n", "api", crash], check=True)
    try:
        wait_for(lambda: "ModuleNotFoundError" in run("parse", f"tmux://dev?server={server}").out)
        assert run("verdict", f"tmux://dev?server={server}").out == "1 high\n"
        assert "there is no such session" in run("scan", f"tmux://-t?server={server}").err
        assert "sources" in run("plugins").out.partition("own (")[2]
    finally:
        subprocess.run(["tmux", "-L", server, "kill-server"], check=True)
