"""Which files are new, and which are only old ones under a new name."""

import os
import time
from collections import defaultdict, deque
from collections.abc import Iterable

from logscope.errors import Notice
from logscope.sources.blobs import HEAD_BYTES, File, Identity, blocks_of, identity_of
from logscope.sources.compression import Allowance, codec_of, decompress
from logscope.sources.growing import GrowingFeed
from logscope.sources.lines import failure_notice
from logscope.sources.listing import Entry
from logscope.sources.names import COMPRESSED, printable, reading_order, stream_of
from logscope.sources.opener import Item, Opener, is_packed, look_ahead

SETTLE_SECONDS = 1.0  # an archive that appears is left alone until it has been still for this long
GENERATIONS = 1000  # of each stream, remembered so that their copies are known


class Watcher:
    def __init__(self, opener: Opener) -> None:
        self._opener = opener
        self._seen: dict[str, Identity] = {}
        self._feeds: dict[Identity, GrowingFeed] = {}
        self._generations: defaultdict[str, deque[File]] = defaultdict(lambda: deque(maxlen=GENERATIONS))
        self._opened: set[str] = set()
        self._troubled: set[str] = set()
        self._started = False

    def scan(self, entries: Iterable[Entry]) -> bool:
        """Open what is new among `entries`. Returns whether any followed file has bytes to give."""
        feeds = list(self._feeds.values())
        for feed in feeds:
            with self._opener.reporting(feed.file.path):
                feed.check()
        truncated = {identity for identity, feed in self._feeds.items() if feed.truncated}
        self._feeds = {key: feed for key, feed in self._feeds.items() if not feed.truncated and not feed.ended}
        seen, fresh = {}, []
        for entry in entries:
            try:
                identity = identity_of(os.stat(entry.path))
            except OSError as error:
                self._note_trouble(entry, error)
                continue
            if identity == self._seen.get(entry.path) and identity not in truncated:
                seen[entry.path] = identity
            else:
                fresh.append((entry, identity in truncated))
        if self._started:
            fresh.sort(key=lambda pair: reading_order(pair[0].name))
        for entry, was_truncated in fresh:
            if file := self._consider(entry, was_truncated):
                seen[entry.path] = file.identity
        self._seen, self._started = seen, True
        return any(feed.has_news for feed in feeds)

    def _consider(self, entry: Entry, was_truncated: bool) -> File | None:
        """Open a file unless its lines are known. None means that it is too early to tell."""
        try:
            file = File(entry.path, self._opener.descriptors)
        except OSError as error:
            self._note_trouble(entry, error)
            return None
        self._troubled.discard(entry.path)
        known = file.identity in self._feeds or (self._started and not was_truncated and self._is_copy(entry, file))
        if known is False:
            with self._opener.reporting(entry.name, named=entry.named):
                self._open(entry, file, was_truncated)
        else:
            file.close()
        return None if known is None else file

    def _open(self, entry: Entry, file: File, was_truncated: bool) -> None:
        opener = self._opener
        if entry.path not in self._opened:
            opener.count_source()
            self._opened.add(entry.path)
        elif not was_truncated:
            opener.notices.append(Notice(f"{printable(entry.name)} was rotated. Following the new file."))
        self._generations[stream_of(entry.path)].append(file)
        if is_packed(file.head):
            opener.open_blob(Item(entry.name, file.status.st_mtime, entry.named, Allowance(file.size)), file)
        else:
            feed = GrowingFeed(entry.name, file, opener.descriptors, opener.notices)
            opener.add(entry.name, feed, file.head, live=True)
            self._feeds[file.identity] = feed

    def _is_copy(self, entry: Entry, file: File) -> bool | None:
        """Whether rotation made this file from one that has been read. None if that cannot yet be said."""
        stream = stream_of(entry.path)
        packed = is_packed(file.head) or COMPRESSED.search(entry.path)
        if packed and (not file.size or abs(time.time() - file.status.st_mtime) < SETTLE_SECONDS):
            return None
        generations = self._generations[stream]
        if any(old.identity == file.identity and old.head == file.head != b"" for old in generations):
            return True
        if not packed and (stream == entry.path or stream not in self._opened):
            return False
        head = file.head
        if codec := codec_of(head):
            head, _ = look_ahead(decompress(blocks_of(file), codec), HEAD_BYTES)
        if any(old.head and head.startswith(old.head) for old in generations):
            return True
        return None if any(old.head.startswith(head) for old in generations) else False

    def _note_trouble(self, entry: Entry, error: OSError) -> None:
        if entry.path in self._troubled:
            return
        if not isinstance(error, FileNotFoundError):
            self._opener.notices.append(failure_notice(entry.name, error))
        elif entry.named and entry.path not in self._opened:
            self._opener.notices.append(Notice(f"{printable(entry.path)} does not exist yet. Waiting for it."))
        else:
            return
        self._troubled.add(entry.path)
