"""One connection to a server, on which files can be listed and read.

The command that is sent never varies. Paths follow on its standard input, so no name is ever shell text.
"""

import re
import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from logscope.api import Fetch, LogscopeError, ProgramFailed

# One line with no single quote or `!`, so that any login shell, be it fish or csh, passes it to sh unchanged.
# Each reply is its data, the mark, its errors and the mark again. The mark is random, so no log can hold it.
_SCRIPT = " ".join(
    r"""
    export LC_ALL=C; read -r mark || exit; printf %s "$mark"; exec 3>&1;
    if stat -c %s / >/dev/null 2>&1; then set -- -c "%d %i %s %Y %n"; else set -- -f "%d %i %z %m %N"; fi;
    while read -r verb number && IFS= read -r path; do
      errors=$( { case $verb in
        (list) find -L "$path" -maxdepth "$number" -type f -exec stat -L "$@" {} + ;;
        (dirs) find -L "$path" -mindepth 1 -maxdepth 1 -type d -exec stat -L "$@" {} + ;;
        (head) head -c "$number" "$path" ;;
        (from) tail -c "+$number" "$path" ;;
      esac; } 2>&1 >&3 </dev/null );
      printf %s "$mark" "$errors" "$mark";
    done
    """.split()  # noqa: SIM905
)
_OPTIONS = (
    "BatchMode=yes",  # there is no terminal on which to ask
    "ControlMaster=no",  # or the user's later sessions would share this one, and end with it
    "ClearAllForwardings=yes",
    "RemoteCommand=none",
    "ConnectTimeout=20",
    "ServerAliveInterval=15",
)
_LISTED = re.compile(rb"(?m)^(-?\d+) (\d+) (\d+) (-?\d+) (.+)$")
_SSH_FAILED = 255  # any other status is that of the command on the server


@dataclass(frozen=True)
class Server:
    host: str
    user: str = ""
    port: str = ""


@dataclass(frozen=True)
class RemoteFile:
    path: str
    device: int
    inode: int
    size: int
    modified: int


class FileError(LogscopeError):
    """The server could not list or read a path. The connection still works."""


class NoShell(LogscopeError):
    def __init__(self) -> None:
        super().__init__("the account gives no shell")


class Shell:
    def __init__(self, fetch: Fetch, server: Server) -> None:
        given = [*_OPTIONS, *[f"User={server.user}"] * bool(server.user), *[f"Port={server.port}"] * bool(server.port)]
        options = [part for option in given for part in ("-o", option)]
        command = ["ssh", "-T", "-x", "-a", *options, "--", server.host, f"sh -c '{_SCRIPT}'"]
        self._ssh = fetch.start(command, talks=True)
        self._blocks, self._unread = self._ssh.blocks(), b""
        self._mark = secrets.token_hex(16).encode()

    def __enter__(self) -> Self:
        try:
            self._ssh.send(self._mark + b"\n")
            for _ in self._until_mark():  # what the account's start-up files print
                pass
        except BaseException as error:
            self._ssh.__exit__()
            if isinstance(error, ProgramFailed) and error.status != _SSH_FAILED:
                raise NoShell from error
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._ssh.__exit__()

    def files(self, path: str, depth: int, errors: list[str]) -> list[RemoteFile]:
        """The files at and below a path. What goes wrong is added to `errors`."""
        return self._listed("list", depth, path, errors)

    def folders(self, path: str) -> list[str]:
        return [folder.path for folder in self._listed("dirs", 1, path, [])]

    def head(self, path: str, size: int) -> bytes:
        return b"".join(self._ask("head", size, path))

    def read(self, path: str, offset: int = 0) -> Iterator[bytes]:
        """Take all of it before asking for anything else."""
        return self._ask("from", offset + 1, path)

    def _listed(self, verb: str, depth: int, path: str, errors: list[str]) -> list[RemoteFile]:
        listing = bytearray()
        try:
            for block in self._ask(verb, depth, path):
                listing += block
        except FileError as error:
            errors += str(error).splitlines()
        rows = _LISTED.findall(listing.replace(b"//", b"/"))  # BSD's find doubles the slash that ends a folder
        found = (RemoteFile(name.decode(errors="surrogateescape"), *map(int, rest)) for *rest, name in rows)
        return [each for each in found if each.path.startswith(path)]  # a name with a line break could forge a row

    def _ask(self, verb: str, number: int, path: str) -> Iterator[bytes]:
        assert path.startswith(("/", "./")) and "\n" not in path  # or it could pass for an option, or a request
        self._ssh.send(f"{verb} {number}\n{path}\n".encode(errors="surrogateescape"))
        yield from self._until_mark()
        if errors := b"".join(self._until_mark()).decode(errors="replace"):
            raise FileError(errors if verb in ("list", "dirs") else errors.rpartition(": ")[2].lower())

    def _until_mark(self) -> Iterator[bytes]:
        while True:
            data, found, rest = self._unread.partition(self._mark)
            held = 0 if found else len(self._mark) - 1  # the mark may be split between blocks
            self._unread = rest if found else data[-held:]
            if data := data[: max(0, len(data) - held)]:
                yield data
            if found:
                return
            if not (block := next(self._blocks, b"")):
                raise ProgramFailed("ssh", 0, "the server closed the connection")
            self._unread += block
