"""What a connector is, and what it is given to work with."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Protocol
from urllib.parse import parse_qsl, quote, unquote

from logscope.errors import LogscopeError, Notice
from logscope.isolation import PluginThread, describe_fault, guard_stdout, release_stdout
from logscope.sources.base.names import printable, without_secrets
from logscope.sources.fetching.programs import Closed, Program, Programs
from logscope.sources.fetching.sinks import Sink
from logscope.sources.reading.line_source import failure_notice
from logscope.sources.reading.opener import Item, Opener

HISTORIES_AT_ONCE = 16  # hides a slow network's round trips, and spares the servers
MAX_TASKS = 1000  # each is a thread, and most hold a connection


class Connector(Protocol):
    scheme: str
    """It reads the URLs that begin with this and `://`."""

    def read(self, fetch: "Fetch") -> None:
        """Writes the logs that the URL names to `fetch`. It runs on a thread of its own, for as long as it likes."""


class Declined(Exception):
    """A connector leaves this URL to fsspec."""


@dataclass
class Shared:
    """What the fetches of one log have in common. Their threads add to the queues, and the loader's empties them."""

    opener: Opener
    follow: bool
    since: datetime | None
    programs: Programs = field(default_factory=Programs)
    closed: threading.Event = field(default_factory=threading.Event)
    sinks: deque[Sink] = field(default_factory=deque)
    notices: deque[Notice] = field(default_factory=deque)
    declined: deque[str] = field(default_factory=deque)
    bytes: int = 0
    heard_at: float = field(default_factory=time.monotonic)
    """When some history last arrived."""


class Fetch:
    """The reading of one URL. It is over when the connector's `read` and all its tasks have returned."""

    def __init__(self, url: str, shared: Shared, *, is_alone: bool) -> None:
        self.url, self.follow, self.since = url, shared.follow, shared.since
        self.is_alone = is_alone
        """Whether it is the only URL of its scheme. If not, its sources need names that the others' cannot have."""
        self.target = unquote(url.partition("://")[2].partition("?")[0])
        """What stands between `://` and any `?`."""
        self._shared, self._lock = shared, threading.RLock()
        self._waiting: deque[tuple[str, Callable[[], object]]] = deque()
        self._running: set[threading.Thread] = set()
        self._behind: dict[threading.Thread, str] = {}
        self._open_sinks: set[Sink] = set()
        self._tasks = 0

    def options(self, **defaults: str) -> dict[str, str]:
        """The defaults, with the URL's `?key=value&…` over them. Any other key is refused."""
        given = parse_qsl(self.url.partition("?")[2], keep_blank_values=True)
        for key, _ in given:
            if key not in defaults:
                raise LogscopeError(f"it has no option {key!r}. It takes {', '.join(defaults) or 'none'}")
        if len(dict(given)) < len(given):
            raise LogscopeError("it gives an option twice")
        return defaults | dict(given)

    def url_of(self, target: str) -> str:
        """This URL with another target, and the same options."""
        scheme, _, rest = self.url.partition("://")
        return "".join((scheme, "://", quote(target, "/:@"), *rest.partition("?")[1:]))

    def source(
        self, name: str, *, service: str = "", whole: bool = False, modified: float | None = None, named: bool = True
    ) -> Sink:
        """A new log. One that is `whole` is read once it is closed, even in a tail, and may be compressed.

        `modified` dates stamps that have no year. One that is not `named` is only passed over if it is not text.
        """
        shared, place = self._shared, without_secrets(self.url)
        item = Item(name, f"{place.rstrip('/')}/{name}", modified or time.time(), named, service=service)
        sink = Sink(item, shared.opener, self.follow and not whole, self._count, self._open_sinks.discard)
        self._open_sinks.add(sink)
        shared.sinks.append(sink)
        shared.opener.arrival.set()
        return sink

    def task(self, name: str, work: Callable[[], object]) -> None:
        """Calls `work` on a thread of its own, once few others are reading history. Its failure is one notice."""
        with self._lock:
            self._tasks += 1
            self._waiting.append((name, work))
            self._start_waiting()

    def caught_up(self) -> None:
        """In a tail, `read` and each task say when they have written the past. No log is shown until all have."""
        if self.follow:
            self._give_up_turn()

    def start(self, arguments: Sequence[str], *, joined: bool = False, talks: bool = False) -> Program:
        """Runs a program from PATH, with no shell. Its stderr may be `joined` to its output; if it `talks`, `send`."""
        return self._shared.programs.start(arguments, joined=joined, talks=talks)

    def output(self, arguments: Sequence[str]) -> bytes:
        with self.start(arguments) as program:
            return b"".join(program.blocks())

    def folder(self) -> str:
        """A private folder, which goes when logscope does."""
        return self._shared.programs.folder()

    def pause(self, seconds: float) -> None:
        """Sleeps, or ends the task if logscope has closed the log."""
        if self._shared.closed.wait(seconds):
            raise Closed

    def notify(self, text: str, *, withdraws: Notice | None = None) -> Notice:
        return self._tell(Notice(printable(text), withdraws=withdraws))

    def fail(self, name: str, error: Exception) -> Notice:
        """Tells the user that something could not be read, which makes the exit status 2."""
        return self._tell(failure_notice(name, error))

    @property
    def is_over(self) -> bool:
        with self._lock:
            return not (self._running or self._waiting)

    @property
    def progress(self) -> tuple[int, int]:
        """How many tasks have caught up, and how many there are. `read` is the first."""
        with self._lock:
            return self._tasks - len(self._behind) - len(self._waiting), self._tasks

    @property
    def awaited(self) -> list[str]:
        """The tasks that are reading history now."""
        with self._lock:
            return list(self._behind.values())

    def _count(self, written: int) -> None:
        self._shared.bytes += written
        if threading.current_thread() in self._behind:
            self._shared.heard_at = time.monotonic()

    def _tell(self, notice: Notice) -> Notice:
        self._shared.notices.append(notice)
        self._shared.opener.arrival.set()
        return notice

    def _give_up_turn(self) -> None:
        with self._lock:
            self._behind.pop(threading.current_thread(), None)
            self._start_waiting()
        self._shared.opener.arrival.set()

    def _start_waiting(self) -> None:
        while self._waiting and len(self._behind) < HISTORIES_AT_ONCE and not self._shared.closed.is_set():
            name, work = self._waiting.popleft()
            if len(self._running) >= MAX_TASKS:
                left_out = f"{name} and {len(self._waiting):,} more" if self._waiting else name
                self.fail(left_out, LogscopeError(f"{MAX_TASKS:,} logs are being followed already. Name fewer"))
                self._waiting.clear()
                return
            self._shared.opener.descriptors.make_room_for(4 * len(self._running))
            thread = PluginThread(target=self._run, args=(name, work), name="logscope-fetch", daemon=True)
            self._running.add(thread)
            self._behind[thread] = name
            thread.start()

    def _run(self, name: str, work: Callable[[], object]) -> None:
        guard_stdout(threading.current_thread())
        try:
            work()
        except Closed:
            pass
        except Declined:
            self._shared.declined.append(self.url)
        except (LogscopeError, OSError) as error:
            self.fail(name, error)
        except BaseException as error:
            self.fail(name, LogscopeError(f"the plugin for {without_secrets(self.url)} {describe_fault(error)}"))
        release_stdout(threading.current_thread())
        with self._lock:
            if len(self._running) == 1 and not self._waiting:
                for sink in list(self._open_sinks):
                    sink.close()
            self._running.remove(threading.current_thread())
            self._give_up_turn()
