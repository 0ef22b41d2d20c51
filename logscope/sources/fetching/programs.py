"""The user's own programs, such as `kubectl`, as child processes: bounded in number, and ended with logscope."""

import os
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Self

from logscope.errors import LogscopeError
from logscope.sources.fetching import reaper

MAX_PROGRAMS = 256  # following Docker takes one for each container
_BLOCK_BYTES = 1 << 18
_ERROR_BYTES = 1 << 14
_LONGEST_SOCKET_FOLDER = 60  # a socket's whole path may have 104 bytes on macOS


class Closed(BaseException):
    """logscope wants no more. It is no `Exception`, so that it ends a connector's loop of retries."""


class MissingProgram(LogscopeError):
    def __init__(self, name: str) -> None:
        super().__init__(f"{name} is not installed, or is not on PATH")


class ProgramFailed(LogscopeError):
    """Its text is the last line of `errors`, which is what the program wrote on stderr."""

    def __init__(self, name: str, status: int, errors: str) -> None:
        said = errors.strip().rpartition("\n")[2].strip().rstrip(".")
        super().__init__(said or f"{name} ended with status {status}")
        self.status, self.errors = status, errors


class Program:
    """A running program. Leaving its `with` block ends it."""

    def __init__(self, owner: "Programs", name: str, arguments: Sequence[str], *, joined: bool, talks: bool) -> None:
        self._owner, self._name = owner, name
        # A file, since a pipe could fill up, or be held open by a process that outlives the program.
        self._errors = None if joined else tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._process = subprocess.Popen(
            arguments,
            bufsize=0,
            stdin=subprocess.PIPE if talks else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=self._errors or subprocess.STDOUT,
            start_new_session=True,  # it cannot prompt over the viewer, and Ctrl-C reaches logscope alone
        )
        self.pid = self._process.pid

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.end()
        for file in filter(None, (self._process.stdin, self._process.stdout, self._errors)):
            file.close()

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    @property
    def errors(self) -> str:
        """The end of what it wrote on stderr."""
        if not self._errors:
            return ""
        self._errors.seek(max(0, os.fstat(self._errors.fileno()).st_size - _ERROR_BYTES))
        return self._errors.read().decode(errors="replace")

    def blocks(self) -> Iterator[bytes]:
        """Its output as it comes. Raises `ProgramFailed` at the end, unless its status is 0."""
        assert self._process.stdout
        while block := self._process.stdout.read(_BLOCK_BYTES):
            yield block
        status = self._process.wait()
        self._owner.check_open()
        if status:
            raise ProgramFailed(self._name, status, self.errors)

    def send(self, data: bytes) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):  # `blocks` will tell why it ended
            self._process.stdin.write(data)

    def end(self) -> None:
        if self.is_running:
            reaper.end_group(self.pid)
            self._process.wait()
        self._owner.forget(self)


class Programs:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._running: set[Program] = set()
        self._reaper: subprocess.Popen[bytes] | None = None
        self._closed = False

    def check_open(self) -> None:
        if self._closed:
            raise Closed

    def start(self, arguments: Sequence[str], *, joined: bool = False, talks: bool = False) -> Program:
        name, *rest = arguments
        if not (path := find_program(name)):
            raise MissingProgram(name)
        with self._lock:
            self.check_open()
            if len(self._running) >= MAX_PROGRAMS:
                raise LogscopeError(f"{MAX_PROGRAMS} programs are running for other logs. Name fewer")
            program = Program(self, name, [path, *rest], joined=joined, talks=talks)
            self._running.add(program)
            self._tell_reaper(f"+{program.pid}")
        return program

    def forget(self, program: Program) -> None:
        with self._lock:
            if program in self._running:
                self._running.remove(program)
                self._tell_reaper(f"-{program.pid}")

    def folder(self) -> str:
        """A new folder that only the user can enter, with a path short enough for a socket."""
        is_long = len(tempfile.gettempdir()) > _LONGEST_SOCKET_FOLDER and os.path.isdir("/tmp")
        with self._lock:
            self.check_open()
            folder = tempfile.mkdtemp(prefix="logscope-", dir="/tmp" if is_long else None)
            self._tell_reaper(f"={folder}")
        return folder

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for program in list(self._running):
                program.end()
            if self._reaper:
                self._reaper.communicate()
                self._reaper = None

    def _tell_reaper(self, line: str) -> None:
        self._reaper = self._reaper or subprocess.Popen(
            [sys.executable, "-I", "-S", reaper.__file__],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        assert self._reaper.stdin
        with suppress(BrokenPipeError):
            self._reaper.stdin.write(os.fsencode(f"{line}\n"))


def find_program(name: str) -> str | None:
    """Its path on PATH. A relative folder there, or Windows' own habit, could offer a file that lies beside a log."""
    folders = filter(os.path.isabs, os.get_exec_path())
    return next(filter(None, (shutil.which(os.path.join(folder, name)) for folder in folders)), None)
