"""One container's log, over all its restarts."""

import http.client
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC
from itertools import chain

from logscope.api import Fetch, Sink
from logscope_remote.bookmark import Bookmark
from logscope_remote.kubernetes.api import Api, ApiError
from logscope_remote.kubernetes.pods import Container
from logscope_remote.lines import whole_lines
from logscope_remote.retry import Retry

_NOT_ALLOWED = (http.client.UNAUTHORIZED, http.client.FORBIDDEN)
_NO_SUCH_RUN = (http.client.BAD_REQUEST, http.client.NOT_FOUND)
_KUBELET_ERRORS = (b"unable to ", b"failed to ", b"rpc error", b"unexpected ", b"Error")
_IDLE_SECONDS = 5.0  # between checks that logscope still wants the log of a container that is not running


class ContainerLog:
    def __init__(self, fetch: Fetch, api: Api, pod: str, container: Container, name: str, service: str) -> None:
        self._fetch, self._api, self._pod, self._service = fetch, api, pod, service
        self.name, self._container = name, container
        self._bookmark = Bookmark(fetch.since)
        self._changed = threading.Event()
        self._is_deleted = self._is_up_to_date = False
        self._sink: Sink | None = None

    def update(self, container: Container | None) -> None:
        """None once its pod has been deleted."""
        self._container, self._is_deleted = container or self._container, container is None
        self._changed.set()

    def read(self, *, has_history: bool, is_reachable: Callable[[], bool]) -> None:
        fetch = self._fetch
        try:
            try:
                if has_history:
                    self._read_history()
            except ApiError as error:
                if not fetch.follow or error.status in _NOT_ALLOWED:
                    raise
            if fetch.follow:
                fetch.caught_up()
                self._follow(is_reachable)
        finally:
            self._write([self._bookmark.finish()])
            if self._sink:
                self._sink.close()

    def _read_history(self) -> None:
        container, opening = self._container, b""
        if container.has_previous:
            with _unless_missing(), self._get(previous=True) as blocks:
                opening, blocks = _opened(blocks)
                with self._fetch.source(f"{self.name}.previous", service=self._service) as sink:
                    for lines in self._bookmark.unread(blocks):
                        sink.write(lines)
                    sink.write(self._bookmark.finish())
        if container.is_waiting and self._bookmark.latest:
            return  # until it runs again, the kubelet gives the previous log as the present one too
        earlier, self._bookmark = self._bookmark, Bookmark(self._fetch.since)
        try:
            with self._get() as blocks:
                own_opening, blocks = _opened(blocks)
                if not opening or own_opening != opening:  # else it has stopped since its pod was listed
                    self._write(self._bookmark.unread(blocks))
        except ApiError as error:
            if container.is_running or error.status not in _NO_SUCH_RUN:  # an evicted pod stays, without its log
                raise
        finally:
            remark = self._bookmark.remark
            self._bookmark = self._bookmark if self._bookmark.latest or self._bookmark.unfinished else earlier
        if not self._fetch.follow:
            self._heed(remark)

    def _follow(self, is_reachable: Callable[[], bool]) -> None:
        retry, read_to_end = Retry(self._fetch, self.name), -1
        is_resumed = self._bookmark.latest is not None or self._container.has_previous
        while not self._is_deleted:
            container = self._container
            if not container.is_running and container.restarts == read_to_end:
                self._changed.wait(_IDLE_SECONDS)
                self._changed.clear()
                self._fetch.pause(0)
                continue
            try:
                self._stream(retry, is_resumed=is_resumed)
                read_to_end = -1 if container.is_running else container.restarts
                retry.pause()
            except ApiError as error:
                if error.status == http.client.FORBIDDEN:
                    raise
                if error.status in _NO_SUCH_RUN and not container.is_running:
                    read_to_end = container.restarts
                retry.failed(error, is_told_elsewhere=not is_reachable())
            is_resumed = True
        if not self._is_up_to_date:
            self._fetch.notify(f"{self.name} was deleted before all of its log could be read.")

    def _stream(self, retry: Retry, *, is_resumed: bool) -> None:
        """Until the container stops. It may have been restarted unseen, so the end of its previous run comes first.

        The present run is asked for before the previous one, so that no restart can fall between them.
        """
        with self._get(follow=True) as blocks, retry.streaming():
            if is_resumed:
                with _unless_missing(), self._get(previous=True) as earlier:
                    self._write(self._bookmark.unread(earlier))
            self._is_up_to_date = False
            for lines in self._bookmark.unread(blocks):
                self._write([lines])
                retry.worked()
            self._is_up_to_date = True
        self._heed(self._bookmark.remark)

    def _heed(self, remark: bytes) -> None:
        """A kubelet that fails once it has begun to answer says why in a last line with no stamp."""
        if not remark.startswith(_KUBELET_ERRORS):
            self._write([remark])
        elif self._container.is_running:
            raise ApiError(remark.decode(errors="replace"))

    def _get(self, *, previous: bool = False, follow: bool = False) -> AbstractContextManager[Iterator[bytes]]:
        start = self._bookmark.resume_from
        return self._api.get(
            f"pods/{self._pod}/log",
            container=self._container.name,
            timestamps="true",
            previous="true" * previous,
            follow="true" * follow,
            sinceTime=f"{start.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}" if start else "",
        )

    def _write(self, blocks: Iterable[bytes]) -> None:
        for lines in filter(None, blocks):
            self._sink = self._sink or self._fetch.source(self.name, service=self._service)
            self._sink.write(lines)


@contextmanager
def _unless_missing() -> Iterator[None]:
    """A container may have had no previous run, or its node may have cleared that away."""
    try:
        yield
    except ApiError as error:
        if error.status not in _NO_SUCH_RUN:
            raise


def _opened(blocks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """The first line, and all the blocks."""
    lines = whole_lines(blocks)
    first = next(lines, b"")
    return first.partition(b"\n")[0], chain([first], lines)
