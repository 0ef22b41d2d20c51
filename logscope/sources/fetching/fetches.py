"""All the URLs that connectors read for one log."""

import time
from collections import Counter
from collections.abc import Mapping
from datetime import datetime
from functools import partial

from logscope.errors import Notice
from logscope.sources.base.names import printable, reading_order, scheme_of, without_secrets
from logscope.sources.fetching.fetch import Connector, Fetch, Shared
from logscope.sources.fetching.sinks import Sink
from logscope.sources.reading.opener import Opener

_PATIENCE_SECONDS = 5.0  # of silence, after which a tail goes on without the history of a node that does not answer


class Fetches:
    def __init__(
        self, connectors: Mapping[str, Connector], opener: Opener, *, follow: bool, since: datetime | None
    ) -> None:
        """Starts to read each URL with its connector."""
        self._opener, self._shared = opener, Shared(opener, follow, since)
        self._unopened: list[Sink] = []
        self._has_history = False
        schemes = Counter(map(scheme_of, connectors))
        self._fetches = [Fetch(url, self._shared, is_alone=schemes[scheme_of(url)] == 1) for url in connectors]
        for fetch in self._fetches:
            fetch.task(without_secrets(fetch.url), partial(connectors[fetch.url].read, fetch))

    @property
    def finished(self) -> bool:
        shared, is_over = self._shared, self._has_history and all(fetch.is_over for fetch in self._fetches)
        return is_over and not (self._unopened or shared.sinks or shared.notices or shared.declined)

    @property
    def status(self) -> str:
        """How far the histories have come. Empty once `collect` has given them."""
        if self._has_history:
            return ""
        done, tasks = (sum(counts) for counts in zip(*(fetch.progress for fetch in self._fetches), strict=True))
        awaited = [name for fetch in self._fetches for name in fetch.awaited]
        if awaited and time.monotonic() - self._shared.heard_at > _PATIENCE_SECONDS / 2:
            return f"waiting for {printable(awaited[0])}"
        share = [f"{done:,} of {tasks:,}"] * (tasks > 2)
        return f"fetching {', '.join([*share, f'{self._shared.bytes / 1e6:,.1f} MB'])}"

    def collect(self) -> list[str]:
        """Hands the opener what has arrived, and returns the URLs that were declined.

        The histories are held back until all are there, so that they are merged by time as files are.
        """
        shared = self._shared
        is_late = shared.follow and shared.bytes > 0 and time.monotonic() - shared.heard_at > _PATIENCE_SECONDS
        if is_late and not self._has_history:
            for name in (name for fetch in self._fetches for name in fetch.awaited):
                shared.notices.append(Notice(f"{printable(name)} has not answered yet. The rest is shown meanwhile."))
        self._has_history |= is_late or all(done == tasks for done, tasks in (each.progress for each in self._fetches))
        self._opener.notices += [shared.notices.popleft() for _ in range(len(shared.notices))]
        if self._has_history:
            arrived = [shared.sinks.popleft() for _ in range(len(shared.sinks))]
            arrived.sort(key=lambda sink: reading_order(sink.item.name))
            self._unopened = [sink for sink in (*self._unopened, *arrived) if not sink.try_to_open()]
        declined = [shared.declined.popleft() for _ in range(len(shared.declined))]
        if self.finished:
            self.close()
        return declined

    def close(self) -> None:
        self._shared.closed.set()
        self._shared.programs.close()


def member_urls(url: str, connector: Connector) -> list[str]:
    """A URL for each host, pod or run that `fleet` is to compare. A connector need not tell them apart."""
    if not (members := getattr(connector, "members", None)):
        return [url]
    shared = Shared(Opener(None, 0), follow=False, since=None)
    try:
        return list(members(Fetch(url, shared, is_alone=True)))
    finally:
        shared.programs.close()
