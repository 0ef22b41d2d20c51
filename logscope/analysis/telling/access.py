"""Finds the records of access logs, and reads each one's route, status and duration."""

import re
from collections import defaultdict
from collections.abc import Collection
from functools import lru_cache

import numpy as np
import polars as pl

from logscope.analysis.diagnosis.window import Flags, Ints, rows_by, spread_over
from logscope.analysis.ranking.parameters import SECOND_US
from logscope.parsing.base.batch import Flag
from logscope.parsing.base.http import METHOD, REQUEST_FIELDS, STATUS_CODE, is_request
from logscope.parsing.base.levels import Level
from logscope.parsing.base.quantities import durations
from logscope.parsing.base.regex import ascii_only
from logscope.parsing.templates.requests import find_requests, route_and_class
from logscope.parsing.templates.table import SLOT, WILDCARD
from logscope.store.columns import Columns
from logscope.store.log import Log

_PROBED_RECORDS = 12  # of a stream, to learn the names of its fields
_METHOD = re.compile(rf"\b{METHOD}\b")
_IN_TEXT = {
    "method": ascii_only(rf"\b({METHOD})\b"),
    "path": ascii_only(rf"""\b{METHOD} +\\?"?((?:/|https?://)[^ \t"'\\]*)"""),
    "status": STATUS_CODE,
}
# HAProxy's time stands bare in its line, and the loggers of Node.js name no unit.
_FIELDS = REQUEST_FIELDS | {"milliseconds": "response_time_ms responsetime"}
_ONLY_AT_THE_EDGE = re.compile("agent|frontend|upstream", re.IGNORECASE)
_TWIN_COUNTS = 0.95  # two templates log the same requests only if their counts agree this well


class AccessLogs:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._field_names: dict[int, list[str]] = {}  # by stream
        self._has_request_fields: dict[int, bool] = {}  # by template

    def rows(self, columns: Columns, time: Ints) -> dict[int, Ints]:
        """By stream, the rows that may report a request. A request that a stream logs twice has one row."""
        present = np.flatnonzero(np.bincount(columns.template)).tolist()
        requests = {number: _request_in(self._log.templates.text(number)) for number in present}
        has_request = np.zeros(present[-1] + 1, np.bool_)
        has_request[[number for number in present if requests[number]]] = True
        templated: Flags = has_request[columns.template]
        found, streams = {}, rows_by(columns.stream.astype(np.int64))
        for stream, rows in streams.items():
            if len(streams) > 1 and self._log.has_time and (columns.flags[rows] & Flag.NO_STAMP.value).mean() > 0.5:
                continue  # nothing shows which of its requests came during the incident
            if len(own := rows[templated[rows]]):
                found[stream] = _without_twins(own, columns.template[own].astype(np.int64), time, requests)
            elif request_fields(self._names(stream, columns.ids[rows])).keys() >= _IN_TEXT.keys():
                # A format, such as HAProxy's, that keeps the request out of the message.
                found[stream] = rows[self._with_request_fields(stream, columns.ids[rows], columns.template[rows])]
        return found

    def is_edge(self, stream: int, ids: Ints) -> bool:
        """Whether it seems to be a proxy or web server, which sees requests as users do."""
        return any(map(_ONLY_AT_THE_EDGE.search, self._names(stream, ids)))

    def read(self, stream: int, ids: Ints) -> pl.DataFrame:
        """The `row`, `route`, `status`, `took` and `in_seconds` of those records that do report a request."""
        names = request_fields(self._names(stream, ids))
        texts = self._log.texts(ids)
        fields = self._log.field_texts(ids, list(names.values())) if names else pl.DataFrame()
        method, path, status = (
            fields[names[part]].fill_null(texts.str.extract(pattern)) if part in names else texts.str.extract(pattern)
            for part, pattern in _IN_TEXT.items()
        )
        took, in_seconds = durations(texts)
        if "milliseconds" in names:
            stated = fields[names["milliseconds"]].cast(pl.Float64, strict=False).to_numpy() / 1000
            took, in_seconds = np.where(np.isnan(stated), took, stated), in_seconds | ~np.isnan(stated)
        line = method.str.to_uppercase() + " " + path
        columns = {"row": np.arange(len(ids)), "line": line, "status": status.cast(pl.Int64, strict=False)}
        frame = pl.DataFrame(columns | {"took": took, "in_seconds": in_seconds}).drop_nulls(["line", "status"])
        return frame.join(_routes(frame["line"].unique(maintain_order=True)), on="line", maintain_order="left")

    def _with_request_fields(self, stream: int, ids: Ints, templates: Ints) -> Flags:
        """Judges each template by one of its records."""
        present, first = np.unique(templates, return_index=True)
        if unread := [place for place, each in enumerate(present.tolist()) if each not in self._has_request_fields]:
            answered = set(self.read(stream, ids[first[unread]])["row"])
            self._has_request_fields |= {int(present[place]): row in answered for row, place in enumerate(unread)}
        return np.isin(templates, [each for each in present.tolist() if self._has_request_fields[each]])

    def _names(self, stream: int, ids: Ints) -> list[str]:
        if stream in self._field_names:
            return self._field_names[stream]
        probed = spread_over(ids, _PROBED_RECORDS)
        probed = probed[self._log.texts(probed).str.contains(_IN_TEXT["method"]).to_numpy()]
        names = self._log.field_texts(probed, None).columns if len(probed) else []
        if len(ids) >= _PROBED_RECORDS:
            self._field_names[stream] = names
        return names


def is_access_line(log: Log, record: int) -> bool:
    """An error that merely mentions a 5xx is not."""
    columns = log.columns(np.array([record]))
    flags = Flag(int(columns.flags[0]))
    states_error = columns.level[0] >= Level.ERROR and Flag.INFERRED_LEVEL not in flags
    return (Flag.SERVER_ERROR in flags and not states_error) or is_request(log.templates.text(int(columns.template[0])))


def request_fields(names: Collection[str]) -> dict[str, str]:
    """Which of these fields holds each part of a request. Failing a known name, its last word may be one."""
    by_name = {name.rpartition(".")[2].lower(): name for name in names} | {name.lower(): name for name in names}
    return {part: by_name[each] for part, known in _FIELDS.items() for each in known.split()[::-1] if each in by_name}


@lru_cache(maxsize=4096)
def _request_in(template: str) -> tuple[str, ...]:
    """The method, route and class of status; or nothing."""
    method = _METHOD.search(template)
    return (method[0], *found) if method and all(found := route_and_class(template)) else ()


def _without_twins(rows: Ints, templates: Ints, time: Ints, requests: dict[int, tuple[str, ...]]) -> Ints:
    """A proxy and an application may share a stream. Their templates for one route then keep step."""
    kept: defaultdict[tuple[str, ...], list[Ints]] = defaultdict(list)

    def keep_step(some: Ints, more: Ints) -> bool:
        apart = np.abs(time[some] - time[more[: len(some)]])
        return len(some) >= int(_TWIN_COUNTS * len(more)) and bool(np.median(apart) <= SECOND_US)

    for template, own in sorted(rows_by(templates, rows).items(), key=lambda item: -len(item[1])):
        if not any(keep_step(own, other) for other in kept[requests[template]]):
            kept[requests[template]].append(own)
    return np.sort(np.concatenate([own for each in kept.values() for own in each]))


def _routes(lines: pl.Series) -> pl.DataFrame:
    """For each distinct `GET /v1/orders/17`, the `route` as its programmer would write it: `GET /v1/orders/:id`."""
    found = find_requests(pl.DataFrame({"line": lines, "message": lines}).with_columns(status=pl.lit("200")))
    lines = lines.gather(found["row"])
    routes = (
        _readable(route, line) for route, line in zip(found.get_column("route", default=lines), lines, strict=True)
    )
    return pl.DataFrame([lines, pl.Series("route", routes, pl.String)])


@lru_cache(maxsize=4096)
def _readable(route: str, line: str) -> str:
    method, _, target = line.partition(" ")

    def segment(masked: str) -> str:
        if masked == WILDCARD:
            return "*"
        name, *slots = re.split(SLOT, masked)
        version = re.search(rf"/({re.escape(name)}[0-9.]+)", target) if name and slots else None
        return version[1] if version else ":id" if slots else masked

    return f"{method} {'/'.join(map(segment, route.split('/')))}"
