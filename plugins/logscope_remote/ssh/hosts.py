"""Reads the files that a URL names from each of its hosts."""

import re
from importlib.util import find_spec
from urllib.parse import unquote

from logscope.api import Declined, Fetch, LogscopeError, MissingProgram, ProgramFailed, Sink
from logscope_remote.retry import Retry
from logscope_remote.ssh.following import Followed
from logscope_remote.ssh.selection import Selection, is_missing
from logscope_remote.ssh.shell import FileError, NoShell, RemoteFile, Server, Shell

# ssh may put a host or user into a ProxyCommand, so neither can hold anything that a shell would act on.
_SERVER = re.compile(
    r"(?:(?P<user>\w[\w.@-]*)@)?(?:(?P<host>\w[\w.-]*)|\[(?P<address>[0-9a-fA-F:.]+)\])(?::(?P<port>\d{1,5}))?",
    re.ASCII,
)
_WITH_PASSWORD = re.compile(r"[^@]*:.*@")
_LOOK_SECONDS = 0.5
_HINTS = {
    "Permission denied": "logscope cannot ask for a password. Give ssh a key, or add yours with ssh-add",
    "Host key verification failed": "Connect once with ssh itself, to check the server's key",
}


def read(fetch: Fetch) -> None:
    for host in _hosts(fetch):
        fetch.task(host.place, host.read)


def members(fetch: Fetch) -> list[str]:
    """Each of several hosts, or else each file or folder that one host's path stands for."""
    hosts, (names, _, path) = _hosts(fetch), fetch.url.partition("://")[2].partition("/")
    if len(hosts) > 1:
        return [f"ssh://{name}/{path}" for name in names.split(",")]
    return [f"ssh://{names}{re.sub('^[.]', '/~', child)}" for child in hosts[0].children()]


def _hosts(fetch: Fetch) -> "list[_Host]":
    names, slash, path = fetch.url.partition("://")[2].partition("/")
    if _WITH_PASSWORD.match(names):  # ssh takes no password from a program
        raise Declined
    servers = [_server(each) for each in unquote(names).split(",")]
    if not slash:
        raise LogscopeError("it names no path. Write it like ssh://web-1/var/log/app.log")
    hosts = []
    for server in servers:
        is_ambiguous = sum(each.host == server.host for each in servers) > 1
        label = f"{server.host}:{server.port}" if is_ambiguous and server.port else server.host
        hosts.append(_Host(fetch, server, label, Selection(f"/{path}"), is_only=len(servers) == 1))
    return hosts


def _server(text: str) -> Server:
    if not (match := _SERVER.fullmatch(text)):
        raise LogscopeError(f"{text!r} cannot name a server. Write it like web-1 or deploy@web-1:2222")
    return Server(match["host"] or match["address"], match["user"] or "", match["port"] or "")


class _Host:
    def __init__(self, fetch: Fetch, server: Server, label: str, selection: Selection, *, is_only: bool) -> None:
        self._fetch, self._server, self._label, self._is_only = fetch, server, label, is_only
        self._selection, self.place = selection, f"{label}:{selection.path}"
        self._followed = Followed(selection, self._open_sink, self._fail)
        self._told: set[str] = set()
        self._has_connected = False

    def read(self) -> None:
        retry = Retry(self._fetch, self._label)
        while True:
            try:
                with Shell(self._fetch, self._server) as shell:
                    self._has_connected = True
                    return self._follow(shell, retry) if self._fetch.follow else self._copy(shell)
            except (ProgramFailed, MissingProgram, NoShell) as error:
                if not self._has_connected:
                    raise self._refusal(error) from error
                if not self._fetch.follow:
                    raise
                retry.failed(error)

    def children(self) -> list[str]:
        try:
            with Shell(self._fetch, self._server) as shell:
                files, _ = self._selection.listed(shell, with_rotated=False)
        except (ProgramFailed, MissingProgram, NoShell) as error:
            raise self._refusal(error) from error
        return sorted({self._selection.child_that_holds(file.path) for file in files})

    def _copy(self, shell: Shell) -> None:
        files, errors = self._selection.listed(shell, with_rotated=False)
        if not files:
            raise LogscopeError(errors[0].rpartition(": ")[2].lower() if errors else "no files are there")
        self._tell(errors)
        for file in files:
            try:
                with self._open_sink(file, True) as sink:
                    for block in shell.read(file.path):
                        sink.write(block)
            except FileError as error:
                self._fail(file, error)

    def _follow(self, shell: Shell, retry: Retry) -> None:
        place, waiting = self.place, None
        while True:
            files, errors = self._selection.listed(shell, with_rotated=True)
            if files and waiting:
                self._fetch.notify(f"{place} is there now.", withdraws=waiting)
            waiting = None if files else waiting or self._fetch.notify(f"{place} is not there. Waiting for it.")
            self._tell([error for error in errors if not is_missing(error)])
            self._followed.look(shell, files)
            retry.worked()
            self._fetch.caught_up()
            self._fetch.pause(_LOOK_SECONDS)

    def _refusal(self, error: LogscopeError) -> Exception:
        """fsspec reads such a URL too, if paramiko is there, and needs no ssh, no shell and no known host key."""
        said = error.errors if isinstance(error, ProgramFailed) else ""
        may_work = "HAS CHANGED" not in said and (not said or any(cause in said for cause in _HINTS))
        if may_work and self._is_only and find_spec("paramiko") and find_spec("fsspec"):
            self._fetch.notify(f"ssh could not read {self._label}: {error}. Trying SFTP, which checks no host key.")
            return Declined()
        hint = next((f". {hint}" for cause, hint in _HINTS.items() if cause in str(error)), "")
        return LogscopeError(f"{str(error).removeprefix('ssh: ')}{hint}")

    def _open_sink(self, file: RemoteFile, is_whole: bool) -> Sink:
        return self._fetch.source(
            self._name_of(file), whole=is_whole, modified=file.modified, named=self._selection.is_one_file
        )

    def _name_of(self, file: RemoteFile) -> str:
        name = self._selection.name_of(file.path) if self._fetch.is_alone else file.path.lstrip("./")
        return name if self._is_only and self._fetch.is_alone else f"{self._label}/{name}"

    def _fail(self, file: RemoteFile, error: Exception) -> None:
        if file.path not in self._told:
            self._told.add(file.path)
            self._fetch.fail(f"{self._label}:{file.path}", error)

    def _tell(self, errors: list[str]) -> None:
        for error in errors:
            if error not in self._told:
                self._told.add(error)
                self._fetch.fail(f"a folder on {self._label}", LogscopeError(error.removeprefix("find: ")))
