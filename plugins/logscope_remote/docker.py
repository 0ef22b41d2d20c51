"""`docker://[NAME]` and `podman://[NAME]`, through the docker or podman command."""

import json
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

from logscope.api import Fetch, LogscopeError, ProgramFailed, Sink, find_program
from logscope_remote.bookmark import Bookmark
from logscope_remote.lines import each_line
from logscope_remote.records import exit_record, record
from logscope_remote.retry import Retry

# Only these parts are asked for, since a container's environment holds its secrets.
_PARTS = ("ID", "Name", "Created", "State", "RestartCount", "Config.Labels")
_DESCRIPTION = "[" + ",".join("{{json ." + part + "}}" for part in _PARTS) + "]"
_ID = re.compile(r"[0-9a-f]{12,64}")
_PART_BYTES = 16 << 10  # Docker stores a longer line in parts, and prints the line's stamp before each
_LINE_IN_PARTS = re.compile(rb"(?m)^(\S+ )(.{%d,})" % _PART_BYTES)
_MAX_FOLLOWED = 200  # leaves room, among the programs that may run, for those that list containers
_IDS_AT_ONCE = 100  # keeps a command line short enough for Windows
_LOOK_SECONDS = 5.0  # between listings, in case an event was missed
_SAME_EXIT = timedelta(seconds=1)  # between an exit's time in a container's state, and its event
_EXIT_ACTIONS = ("die", "died")


@dataclass(frozen=True)
class Container:
    id: str
    name: str
    created: str
    state: dict[str, Any]
    restarts: int
    labels: dict[str, str]

    @property
    def service(self) -> str:
        names = (self.labels.get(f"com.docker.{tool}") for tool in ("compose.service", "swarm.service.name"))
        return next(filter(None, names), self.name)

    @property
    def project(self) -> str:
        return self.labels.get("com.docker.compose.project", "")

    @property
    def is_running(self) -> bool:
        return bool(self.state.get("Running")) and not self.state.get("Restarting")

    @property
    def has_run(self) -> bool:
        return self.is_running or datetime.fromisoformat(self.state["StartedAt"]).year > 1


def read(fetch: Fetch) -> None:
    _Host(fetch).read()


def members(fetch: Fetch) -> list[str]:
    return [fetch.url_of(container.name) for container in _Host(fetch).wanted()]


class _Host:
    def __init__(self, fetch: Fetch) -> None:
        options = fetch.options(project="", context="")
        wants_podman = fetch.url.lower().startswith("podman:") or (
            not find_program("docker") and find_program("podman")
        )
        program, context = ("podman", "--connection") if wants_podman else ("docker", "--context")
        self.command = [program, *[f"{context}={options['context']}"] * bool(options["context"])]
        self.fetch, self.is_reachable = fetch, True
        self.prefix = f"{options['context']}/" if options["context"] and not fetch.is_alone else ""
        self._project, self._names = options["project"], [name for name in fetch.target.strip("/").split(",") if name]
        self._logs: dict[str, _ContainerLog] = {}
        self._changed, self._room = threading.Event(), threading.Semaphore(_MAX_FOLLOWED)

    def read(self) -> None:
        fetch = self.fetch
        self._look(is_first=True)
        if not self._logs and not fetch.follow:
            raise LogscopeError("no container matches")
        if not fetch.follow:
            return
        if not self._logs:
            fetch.notify("No container matches yet. Waiting for one.")
        fetch.task("events", self._watch)
        fetch.caught_up()
        retry = Retry(fetch, self.command[0])
        while True:
            self._changed.wait(_LOOK_SECONDS)
            self._changed.clear()
            fetch.pause(0)
            try:
                self._look(is_first=False)
                self.is_reachable = True
                retry.worked()
            except LogscopeError as error:
                self.is_reachable = False
                retry.failed(error)
                self._changed.set()

    @contextmanager
    def following(self) -> Iterator[None]:
        if not self._room.acquire(blocking=False):
            raise LogscopeError(f"{_MAX_FOLLOWED} containers are being followed already. Name fewer")
        try:
            yield
        finally:
            self._room.release()

    def wanted(self) -> list[Container]:
        return list(filter(self._is_wanted, self._containers()))

    def _look(self, *, is_first: bool) -> None:
        found = {each.id: each for each in self.wanted()}
        for gone in self._logs.keys() - found.keys():
            self._logs.pop(gone).update(None)
        for container in found.values():
            if log := self._logs.get(container.id):
                log.update(container)
            else:
                log = self._logs[container.id] = _ContainerLog(self, container)
                self.fetch.task(container.name, partial(log.read, has_history=is_first))

    def _containers(self) -> list[Container]:
        in_project = [f"--filter=label=com.docker.compose.project={self._project}"] * bool(self._project)
        listed = self.fetch.output([*self.command, "ps", "--all", "--quiet", "--no-trunc", *in_project])
        ids, found = list(filter(_ID.fullmatch, listed.decode().split())), list[Container]()
        for start in range(0, len(ids), _IDS_AT_ONCE):
            inspect = ["container", "inspect", f"--format={_DESCRIPTION}", *ids[start : start + _IDS_AT_ONCE]]
            with self.fetch.start([*self.command, *inspect]) as program:
                try:
                    for own_id, name, created, state, restarts, labels in map(json.loads, each_line(program.blocks())):
                        found.append(Container(own_id, name.lstrip("/"), created, state, restarts, labels or {}))
                except ProgramFailed as error:
                    if "no such" not in error.errors.lower():  # one may be removed between the two commands
                        raise
        return [each for each in found if each.id in ids]

    def _is_wanted(self, container: Container) -> bool:
        names = filter(None, (container.name, container.service, container.project))
        is_named = any(fnmatchcase(name, wanted) for name in names for wanted in self._names)
        has_id = any(_ID.fullmatch(wanted) and container.id.startswith(wanted) for wanted in self._names)
        return (is_named or has_id or not self._names) and self._project in ("", container.project)

    def _watch(self) -> None:
        """Events give the exits of a container that is restarted or removed before any listing could show them."""
        self.fetch.caught_up()
        retry = Retry(self.fetch, "events")
        events = [*self.command, "events", "--filter=type=container", "--format={{json .}}"]
        while True:
            try:
                with self.fetch.start(events) as program:
                    self._changed.set()
                    for line in each_line(program.blocks()):
                        self._take_event(json.loads(line))
            except ProgramFailed as error:
                retry.failed(error, is_told_elsewhere=True)
            else:
                retry.pause()

    def _take_event(self, event: dict[str, Any]) -> None:
        actor = event.get("Actor") or event  # podman has these at the top
        action, log = event.get("Action") or event.get("Status"), self._logs.get(actor.get("ID", ""))
        if log and action == "oom":
            log.is_out_of_memory = True
        elif log and action in _EXIT_ACTIONS:
            code = (actor.get("Attributes") or {}).get("exitCode") or event.get("ContainerExitCode") or 0
            log.tell_exit(_time_of(event), int(code))
        if action in ("start", "destroy", "remove", *_EXIT_ACTIONS):
            self._changed.set()


def _time_of(event: dict[str, Any]) -> datetime:
    if "timeNano" in event:
        return datetime.fromtimestamp(event["timeNano"] / 1e9, UTC)
    return datetime.fromisoformat(event["Time"])


def _with_one_stamp(line: re.Match[bytes]) -> bytes:
    return line[1] + line[2].replace(line[1], b"")


class _ContainerLog:
    """One container's lines over all its restarts, and its exits beside them."""

    def __init__(self, host: _Host, container: Container) -> None:
        self._host, self._fetch, self._name = host, host.fetch, host.prefix + container.name
        self._container, self._is_removed = container, False
        self._bookmark = Bookmark(host.fetch.since)
        self._changed, self._lock = threading.Event(), threading.RLock()
        self._events: Sink | None = None
        self._last_exit = datetime.min.replace(tzinfo=UTC)
        self.is_out_of_memory = False
        if container.restarts and container.is_running:  # the code of its last exit has been forgotten
            started, message = datetime.fromisoformat(container.state["StartedAt"]), "has been restarted"
            self._tell(started, record(started, "info", f"{container.service} {message}", restarts=container.restarts))
        self.update(container)

    def update(self, container: Container | None) -> None:
        if container is None:
            self._is_removed = True
        else:
            self._container, state = container, container.state
            if not container.is_running and container.has_run:
                finished = datetime.fromisoformat(state["FinishedAt"])
                self.tell_exit(finished, state["ExitCode"], "OOMKilled" if state.get("OOMKilled") else "")
            elif state.get("Error") and not container.has_run:  # such as a port that is taken
                self.tell_exit(datetime.fromisoformat(container.created), state["ExitCode"], state["Error"])
        self._changed.set()

    def tell_exit(self, time: datetime, code: int, reason: str = "") -> None:
        with self._lock:
            if time - self._last_exit > _SAME_EXIT:
                container, reason = self._container, "OOMKilled" if self.is_out_of_memory else reason
                self._last_exit, self.is_out_of_memory = time, False
                restarts = container.restarts - bool(container.state.get("Restarting"))  # the next is counted already
                self._tell(time, exit_record(time, container.service, code, reason, restarts, container=container.name))

    def read(self, *, has_history: bool) -> None:
        with self._fetch.source(self._name, service=self._container.service) as sink:
            try:
                if has_history and self._container.has_run:
                    self._copy(sink, None)
                if self._fetch.follow:
                    self._fetch.caught_up()
                    self._follow(sink)
            finally:
                sink.write(self._bookmark.finish())
                if self._events and self._is_removed:
                    self._events.close()

    def _follow(self, sink: Sink) -> None:
        retry, read_to_end = Retry(self._fetch, self._name), ""
        while not self._is_removed:
            container = self._container
            if not container.has_run or (not container.is_running and container.state["StartedAt"] == read_to_end):
                self._changed.wait(_LOOK_SECONDS)
                self._changed.clear()
                self._fetch.pause(0)
                continue
            try:
                with self._host.following(), retry.streaming():
                    self._copy(sink, retry)
                read_to_end = "" if container.is_running else container.state["StartedAt"]
                retry.pause()
            except _Unreadable as error:
                retry.failed(error, is_told_elsewhere=not self._host.is_reachable)

    def _copy(self, sink: Sink, retry: Retry | None) -> None:
        """With `retry`, it goes on until the container stops."""
        bookmark = self._bookmark
        since = [f"--since={start.isoformat()}"] if (start := bookmark.resume_from) else []
        logs = ["logs", "--timestamps", *since, *["--follow"] * bool(retry), self._container.id]
        # A container's stderr comes on stderr. In one pipe, its lines keep their order among those of stdout.
        with self._fetch.start([*self._host.command, *logs], joined=True) as program:
            try:
                for lines in bookmark.unread(program.blocks()):
                    sink.write(_LINE_IN_PARTS.sub(_with_one_stamp, lines) if len(lines) > _PART_BYTES else lines)
                    if retry:
                        retry.worked()
            except ProgramFailed as error:
                said = bookmark.remark.decode(errors="replace").strip().rstrip(".")
                raise _Unreadable(said or str(error)) from error
        sink.write(bookmark.remark)

    def _tell(self, time: datetime, line: bytes) -> None:
        if self._fetch.since and time < self._fetch.since:
            return
        self._events = self._events or self._fetch.source(f"{self._name}/events", service=self._container.service)
        self._events.write(line)


class _Unreadable(LogscopeError):
    """The command could not give a container's log."""
