"""Which files are new, and which are only old ones under a new name."""

import os
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from logscope.errors import Notice
from logscope.sources.blobs import HEAD_BYTES, File, Identity, blocks_of, identity_of
from logscope.sources.compression import codec_of, decompress
from logscope.sources.growing import GrowingFeed
from logscope.sources.lines import failure_notice
from logscope.sources.listing import Entry, rotated_siblings
from logscope.sources.names import COMPRESSED, printable, reading_order, stream_of
from logscope.sources.opener import Item, Opener, is_packed, look_ahead

SETTLE_SECONDS = 1.0  # an archive that appears is left alone until it has been still for this long
GENERATIONS = 1000  # of each stream, remembered so that their copies are known


class Watcher:
    def __init__(self, opener: Opener) -> None:
        self._opener = opener
        self._seen: dict[str, Identity] = {}
        self._feeds: dict[Identity, GrowingFeed] = {}
        self._generations: defaultdict[str, list[File]] = defaultdict(list)
        self._opened: set[str] = set()
        self._troubles: dict[str, Notice] = {}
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
        if trouble := self._troubles.pop(entry.path, None):
            text = f"{printable(entry.name)} was opened at {time.strftime('%X')}."
            self._opener.notices.append(Notice(text, withdraws=trouble))
        known = self._is_followed(file) or (self._started and not was_truncated and self._is_copy(entry, file))
        if known is False:
            with self._opener.reporting(entry.name, named=entry.named):
                self._begin(entry, file, was_truncated)
        else:
            file.close()
        return None if known is None else file

    def _begin(self, entry: Entry, file: File, was_truncated: bool) -> None:
        generations = self._generations[stream_of(entry.path)]
        generations[:] = [*generations[-GENERATIONS:], file]
        if entry.path not in self._opened:
            self._opener.count_source()
            self._opened.add(entry.path)
        else:
            if not was_truncated:
                text = f"{printable(entry.name)} was rotated at {time.strftime('%X')}. Following the new file."
                self._opener.notices.append(Notice(text))
            if entry.named:
                self._catch_up(entry, since_ns=generations[-2].status.st_mtime_ns)
        self._open(entry, file)

    def _catch_up(self, entry: Entry, since_ns: int) -> None:
        """Open generations that came and went between two scans, as they do while logscope is suspended."""
        for path in rotated_siblings(entry.path):
            with suppress(OSError):
                file = File(path, self._opener.descriptors)
                missed = file.status.st_mtime_ns > since_ns and not is_packed(file.head) and not self._is_followed(file)
                if missed and self._has_known_text(stream_of(entry.path), file.head) is False:
                    self._generations[stream_of(entry.path)].insert(-1, file)
                    self._open(entry, file)
                else:
                    file.close()

    def _open(self, entry: Entry, file: File) -> None:
        opener = self._opener
        if is_packed(file.head):
            opener.open_file(Item.of(entry, file), file)
        else:
            feed = GrowingFeed(entry.name, file, opener.descriptors, opener.notices)
            opener.add(Item.of(entry, file), feed, file.head, live=True)
            self._feeds[file.identity] = feed

    def _is_followed(self, file: File) -> bool:
        feed = self._feeds.get(file.identity)
        return feed is not None and not feed.file.deleted  # a deleted file's inode may be used again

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
        return self._has_known_text(stream, head)

    def _has_known_text(self, stream: str, head: bytes) -> bool | None:
        generations = self._generations[stream]
        if any(old.head and head.startswith(old.head) for old in generations):
            return True
        return None if any(old.head.startswith(head) for old in generations) else False

    def _note_trouble(self, entry: Entry, error: OSError) -> None:
        if entry.path in self._troubles:
            return
        if not isinstance(error, FileNotFoundError):
            notice = failure_notice(entry.name, error)
        elif entry.named and entry.path not in self._opened:
            notice = Notice(f"{printable(entry.path)} does not exist yet. Waiting for it.")
        else:
            return
        self._troubles[entry.path] = notice
        self._opener.notices.append(notice)
