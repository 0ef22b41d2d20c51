"""`journal://[UNIT]`, through journalctl."""

import json
import re

from logscope.api import Fetch, LogscopeError, ProgramFailed, Sink
from logscope_remote.lines import last_line, whole_lines
from logscope_remote.retry import Retry

_LIMITED_VIEW = re.compile(r"not seeing messages|insufficient permissions")


def read(fetch: Fetch) -> None:
    options = fetch.options(directory="", file="", boot="all", user="false")
    units = [unit for unit in fetch.target.strip("/").split(",") if unit]
    options["boot"] = {"all": "", "": "0"}.get(options["boot"], options["boot"])
    unit_option = "--unit" if options.pop("user") in ("false", "0", "no") else "--user-unit"
    arguments = [
        *("journalctl", "--no-pager", "--output=json", "--all"),
        *(f"{unit_option}={unit}" for unit in units),
        *["--user"] * (unit_option == "--user-unit" and not units),
        *(f"--{name}={value}" for name, value in options.items() if value),
    ]
    place = options["directory"] or options["file"]
    name = ",".join(units) or "journal"
    with fetch.source(name if fetch.is_alone or not place else f"{place}/{name}") as sink:
        journal = _Journal(fetch, arguments, sink)
        remarks = journal.read()
        if _LIMITED_VIEW.search(remarks):
            fetch.notify("You see only your own entries in the journal. The group systemd-journal sees them all.")
        if fetch.follow:
            fetch.caught_up()
            journal.follow(name)
        elif not journal.cursor:
            raise LogscopeError(f"the journal has no such entries{' since then' if fetch.since else ''}")


def members(fetch: Fetch) -> list[str]:
    return [fetch.url_of(unit) for unit in fetch.target.strip("/").split(",")]


class _Journal:
    def __init__(self, fetch: Fetch, arguments: list[str], sink: Sink) -> None:
        self._fetch, self._arguments, self._sink = fetch, arguments, sink
        self.cursor = ""

    def read(self, retry: Retry | None = None) -> str:
        """Takes the entries after the cursor, and with `retry` those to come. Returns what journalctl remarked."""
        since = self._fetch.since
        # Some versions lose the first match after `--after-cursor`, so the last entry is asked for again and dropped.
        start = [f"--cursor={self.cursor}"] if self.cursor else [f"--since=@{since.timestamp():.6f}"] if since else []
        again = self.cursor
        with self._fetch.start([*self._arguments, *start, *["--follow", "--no-tail"] * bool(retry)]) as journalctl:
            for entries in whole_lines(journalctl.blocks()):
                if retry:
                    retry.worked()
                if again:
                    first, _, rest = entries.partition(b"\n")
                    entries, again = rest if _cursor_of(first) == again else entries, ""
                self._sink.write(entries)
                self.cursor = _cursor_of(last_line(entries)) or self.cursor
            return journalctl.errors

    def follow(self, name: str) -> None:
        retry = Retry(self._fetch, name)
        while True:
            try:
                with retry.streaming():
                    self.read(retry)
                retry.pause()
            except ProgramFailed as error:
                retry.failed(error)


def _cursor_of(entry: bytes) -> str:
    try:
        return str(json.loads(entry)["__CURSOR"])
    except (ValueError, KeyError):
        return ""
