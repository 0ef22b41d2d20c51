"""Reads what records say, as short as it can be put without losing the point."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from logscope.analysis.account import Statement
from logscope.analysis.telling.access import request_fields
from logscope.parsing.base.batch import Flag
from logscope.parsing.lines.ansi import clean_text
from logscope.parsing.templates.causes import CAUSE_SEPARATOR, split_cause
from logscope.parsing.time.zones import to_datetime
from logscope.redaction import mask_secrets
from logscope.store.log import Log
from logscope.wording import clipped, is_empty_header

_CHARACTERS = 400  # six rows of a narrow terminal
_HEADER_CHARACTERS = 120  # beside a cause, which says more
_READ_CHARACTERS = 8192
_TERSE_CHARACTERS = 60  # a shorter message leaves its particulars to the fields
_MAX_FIELDS, _FIELD_CHARACTERS = 3, 60
_MAX_KEPT = 2000
_BOILERPLATE = re.compile(
    r"(?:^|[._@])(?:t|ts|s|c|v|ctx|time|timestamp|date|level|lvl|severity|pid|host|hostname|logger|caller|thread|stream"
    r"|name|service|version|headers|message|msg|log|stack|stacktrace|(?:trace|span|req|request|session)?_?id)(?:$|[._])|^_",
    re.IGNORECASE,
)


class Quotes:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._kept: dict[tuple[int, int, int], Statement] = {}
        self._in_full: dict[Statement, Statement] = {}

    def of(self, records: Collection[int]) -> dict[int, Statement]:
        """For those of the records that the log still holds. A read is slow however few it is for, so ask for many."""
        ids = np.array(sorted({each for each in records if each in self._log.ids}), np.int64)
        columns = self._log.columns(ids)
        # In a tail, a record grows and gets another template when its trace arrives.
        keys = list(zip(ids.tolist(), columns.length.tolist(), columns.template.tolist(), strict=True))
        if len(self._kept) > _MAX_KEPT:
            self._kept, self._in_full = {}, {}
        if unread := [key for key in keys if key not in self._kept]:
            summaries = self._log.summaries(np.array([record for record, _, _ in unread]))
            for key, summary in zip(unread, summaries, strict=True):
                text = summary or self._written(key[0]).partition("\n")[0]
                self._kept[key] = statement_at(self._log, key[0], _shortened(text))
        return {key[0]: self._kept[key] for key in keys}

    def in_full(self, records: Collection[int]) -> dict[int, Statement]:
        """Like `of`, but a terse message of a structured log is followed by its particulars."""
        said = self.of(records)
        unread = {each: self._written(each.record) for each in said.values() if each not in self._in_full}
        self._in_full |= {each: each for each in unread}
        if terse := [each for each, text in unread.items() if _is_terse(each.text, text)]:
            fields = self._log.field_texts(np.array([each.record for each in terse]), None)
            for each, own in zip(terse, fields.to_dicts(), strict=False):
                text = " ".join([each.text, *_particulars(own, each.text, unread[each])])
                self._in_full[each] = replace(each, text=text)
        return {record: self._in_full[each] for record, each in said.items()}

    def _written(self, record: int) -> str:
        return str(self._log.texts(range(record, record + 1))[0] or "")[:_READ_CHARACTERS]


def statement_at(log: Log, record: int, text: str) -> Statement:
    columns = log.columns(range(record, record + 1))
    is_stamped = log.has_time and not columns.flags[0] & Flag.NO_STAMP.value
    time = to_datetime(int(columns.time[0])) if is_stamped else None
    return Statement(text, record, log.sources[columns.source[0]].name, int(columns.line[0]), time)


def template_of(log: Log, record: int) -> str:
    return log.templates.text(int(log.columns(np.array([record])).template[0]))


def repeated(statement: Statement, count: int) -> Statement:
    return replace(statement, count=count, note=f"{count:,} times") if count > 1 else statement


def one_line(text: str, characters: int = _CHARACTERS) -> str:
    return clipped(" ".join(clean_text(text[:_READ_CHARACTERS]).split()), characters)


def _shortened(summary: str) -> str:
    header, cause = split_cause(summary)
    if not cause or is_empty_header(header):
        return one_line(cause or header)
    return one_line(header, _HEADER_CHARACTERS) + CAUSE_SEPARATOR + one_line(cause)


def _is_terse(said: str, written: str) -> bool:
    beside = written.partition("\n")[0].replace(said, "")
    return len(said) < _TERSE_CHARACTERS and CAUSE_SEPARATOR not in said and any(mark in beside for mark in '"=')


def _particulars(fields: Mapping[str, str | None], said: str, written: str) -> list[str]:
    """The request, or else the first few fields, where the message lacks them."""
    values = {name: value for name, value in fields.items() if value and value not in said}
    masked = mask_secrets(written) if values else ""  # once it is moved, a report might not know a secret for one
    values = {name: one_line(value) for name, value in values.items() if value in masked}
    names = request_fields([name for name, value in fields.items() if value])
    if "status" in names and ("method" in names or "path" in names):
        return [values[names[part]] for part in ("method", "path", "status") if names.get(part) in values]
    return [
        f"{name}={value}"
        for name, value in values.items()
        if len(value) <= _FIELD_CHARACTERS
        and not _BOILERPLATE.search(name)
        and any(name.rpartition(".")[2] + mark in written for mark in '"=\\')  # a format's own names are not in the log
    ][:_MAX_FIELDS]
