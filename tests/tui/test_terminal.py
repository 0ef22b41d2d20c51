"""The real program on a real terminal."""

import os
import re
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

termios = pytest.importorskip("termios")

LOGSCOPE = f'"{sys.executable}" -m logscope'
PLUGIN = Path(__file__).with_name("planted.py")
# Makes the terminal on standard input the controlling one, as a login does, and runs a command line there.
LOGIN = "import os, sys; os.login_tty(0); os.execv('/bin/sh', ['sh', '-c', sys.argv[1]])"


class Terminal:
    def __init__(self, command, **environment):
        self.near, self.far = os.openpty()
        termios.tcsetwinsize(self.far, (24, 80))
        self.modes = termios.tcgetattr(self.far)
        self.output = b""
        environment = os.environ | {"TERM": "xterm-256color", "COLUMNS": "80", "LINES": "24"} | environment
        self.process = subprocess.Popen([sys.executable, "-c", LOGIN, command], stdin=self.far, env=environment)

    def type(self, keys):
        os.write(self.near, keys.encode())

    def expect(self, text):
        self._read_until(lambda: text.encode() in self.output)

    def hang_up(self):
        os.dup2(self.far, self.near)  # closes the near end, and keeps its number valid

    def finish(self):
        self._read_until(lambda: self.process.poll() is not None and not select.select([self.near], [], [], 0)[0])
        return self.process.returncode

    def is_restored(self):
        modes = dict(re.findall(rb"\x1b\[\?(1049|1000|1003|25|7)([hl])", self.output))
        usual = {b"1049": b"l", b"1000": b"l", b"1003": b"l", b"25": b"h", b"7": b"h"}
        return modes.items() <= usual.items() and termios.tcgetattr(self.far) == self.modes

    def _read_until(self, condition):
        deadline = time.monotonic() + 90
        while not condition():
            assert time.monotonic() < deadline, self.output[-2000:]
            if select.select([self.near], [], [], 0.05)[0]:
                self.output += os.read(self.near, 1 << 16)


@pytest.fixture
def terminal():
    opened = []

    def start(command, **environment):
        opened.append(Terminal(command, **environment))
        return opened[-1]

    yield start
    for each in opened:
        if each.process.poll() is None:
            os.killpg(each.process.pid, signal.SIGKILL)
        each.process.wait()
        os.close(each.near)
        os.close(each.far)


def test_a_tail_flags_a_real_failure_and_sigterm_restores_the_terminal(terminal, write):
    write("a.log", *(f"{n} INFO served page {n}" for n in range(600)))
    screen = terminal(f"exec {LOGSCOPE} tail a.log")
    screen.expect("following")
    write("a.log", *["600 FATAL database is unreachable, giving up"] * 5)
    screen.expect("incident: ")
    screen.process.terminate()
    assert screen.finish() == 128 + signal.SIGTERM and screen.is_restored()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT])
@pytest.mark.parametrize("moment", ["opening…", "help"])
def test_a_signal_restores_the_terminal_even_while_opening(terminal, shop, number, moment):
    screen = terminal(f"exec {LOGSCOPE} api.log")
    screen.expect(moment)
    screen.process.send_signal(number)
    assert screen.finish() == 128 + number and screen.is_restored()


def test_a_pipeline_is_suspended_whole_and_the_screen_comes_back(terminal):
    screen = terminal(f"set -m; while echo tick; do sleep 0.1; done | {LOGSCOPE}; echo away; read _; fg")
    screen.expect("following")
    screen.type("\x1a")
    screen.expect("away")
    screen.output = b""
    screen.type("\n")
    screen.expect("services")
    screen.type("q")
    assert screen.finish() == 0 and screen.is_restored()


def test_closing_the_terminal_ends_the_viewer(terminal, shop):
    screen = terminal(f"exec {LOGSCOPE} tail api.log")
    screen.expect("following")
    screen.hang_up()
    assert screen.process.wait(90) == 128 + signal.SIGHUP


def test_keys_work_while_an_endless_pipe_is_the_log(terminal, tmp_path):
    (tmp_path / "spool").mkdir()
    producer = "while echo 'request quit'; do sleep 0.1; done"
    screen = terminal(f"{producer} | {LOGSCOPE}", TMPDIR=str(tmp_path / "spool"))
    screen.expect("following")
    screen.expect("request quit")
    screen.type("c")
    screen.expect("\x1b]52;c;cmVxdWVzdCBxdWl0\a")
    screen.type("q")
    assert screen.finish() == 0 and screen.is_restored() and not list((tmp_path / "spool").iterdir())


def test_no_colour_and_no_stray_output_from_a_plugin(terminal, shop):
    screen = terminal(f'{LOGSCOPE} api.log --plugin "{PLUGIN}" --detector chatty --detector planted', NO_COLOR="1")
    screen.expect("the connection pool ran out")
    screen.type("\x03")
    assert screen.finish() == 0 and screen.is_restored()
    assert b"CHATTER" not in screen.output
    assert not re.search(rb"\x1b\[(\d+;)*([34][0-8]|9[0-7])[;m]", screen.output)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [("missing.log", "missing.log"), ("api.log --detector nope", "No detector"), ("api.log --filter '('", "Bad regex")],
)
def test_bad_input_is_explained_after_the_terminal_is_back(terminal, shop, arguments, cause):
    screen = terminal(f"{LOGSCOPE} {arguments}")
    assert screen.finish() == 2 and screen.is_restored()
    assert cause.encode() in screen.output.rpartition(b"\x1b[?1049l")[2] and b"Traceback" not in screen.output


STUCK_PLUGIN = """
import re, threading
from logscope.api import hookimpl

class Stuck:
    name = "stuck"

    def detect(self, view):
        {}
        return []

@hookimpl
def logscope_detectors():
    return [Stuck()]
"""
STUCK = f"{LOGSCOPE} api.log --plugin stuck.py --detector stuck"


def ends_when_closed(screen):
    """Closes the terminal, and says whether every Python process that was started on it has ended."""
    viewers = [each for each in psutil.Process(screen.process.pid).children(recursive=True) if "python" in each.name()]
    assert viewers
    screen.hang_up()
    deadline = time.monotonic() + 60
    while (viewers := list(filter(is_alive, viewers))) and time.monotonic() < deadline:
        time.sleep(0.05)
    for each in viewers:
        each.kill()
    return not viewers


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def without_sighup(command):
    """The kernel signals only the session's leader, and this shell neither ends nor passes the signal on."""
    return f"trap '' HUP; {command}; sleep 600"


@pytest.mark.parametrize(
    ("command", "moment"),
    [
        (f"{LOGSCOPE} api.log", "opening…"),
        (f"{LOGSCOPE} tail api.log", "following"),
        (f"yes 'a line' | {LOGSCOPE}", "a line"),
        (f"{LOGSCOPE} silent.fifo", "opening…"),
    ],
    ids=["opening", "tailing", "a fast pipe", "a pipe with no writer"],
)
def test_the_viewer_ends_with_its_terminal_even_without_sighup(terminal, shop, command, moment):
    os.mkfifo("silent.fifo")
    screen = terminal(without_sighup(command))
    screen.expect(moment)
    assert ends_when_closed(screen)


def test_a_suspended_viewer_ends_with_its_terminal(terminal, shop):
    screen = terminal(f"trap '' HUP; set -m; {LOGSCOPE} tail api.log; echo away; set +m; sleep 600")
    screen.expect("following")
    screen.type("\x1a")
    screen.expect("away")
    assert ends_when_closed(screen)


def test_the_viewer_ends_with_its_terminal_while_a_thread_holds_the_gil(terminal, shop):
    backtracks = "open('/dev/tty', 'w', buffering=1).write('STUCK\\n'); re.match('(a*)*b', 'a' * 99)"
    Path("stuck.py").write_text(STUCK_PLUGIN.format(backtracks))
    screen = terminal(without_sighup(STUCK))
    screen.expect("STUCK")
    assert ends_when_closed(screen)


def test_quitting_does_not_wait_for_a_thread_that_never_ends(terminal, shop):
    Path("stuck.py").write_text(
        STUCK_PLUGIN.format("threading.Thread(target=threading.Event().wait, daemon=False).start()")
    )
    screen = terminal(STUCK)
    screen.expect("Nothing looks wrong")
    screen.type("q")
    assert screen.finish() == 0 and screen.is_restored()


def test_a_signal_just_as_textual_starts_still_ends_the_viewer(terminal, shop):
    screen = terminal(f"exec {LOGSCOPE} tail api.log")
    screen.expect("\x1b[?1004h")  # written just before its input thread starts
    screen.process.terminate()
    assert screen.finish() == 128 + signal.SIGTERM and screen.is_restored()


def test_a_hang_up_just_as_textual_starts_ends_the_viewer_cleanly(terminal, shop):
    screen = terminal(f"exec {LOGSCOPE} tail api.log 2> errors")
    screen.expect("\x1b[?2004h")
    screen.hang_up()
    assert screen.process.wait(90) == 128 + signal.SIGHUP and not Path("errors").read_text()


def test_a_crash_is_reported_without_local_variables(terminal, shop):
    Path("faulty.py").write_text(
        "from logscope.tui.pages.help import HelpPage\n"
        "def fail(page, width):\n"
        "    line = open('api.log').readline()\n"
        "    raise ZeroDivisionError\n"
        "HelpPage.draw_text = fail\n"
        "from logscope.cli import program; program()\n"
    )
    screen = terminal(f'"{sys.executable}" faulty.py api.log')
    screen.expect("services")
    screen.type("?")
    assert screen.finish() == 1 and screen.is_restored()
    report = screen.output.rpartition(b"\x1b[?1049l")[2]
    assert b"ZeroDivisionError" in report and b"faulty.py" in report and b"served cart" not in report
