"""One request's path across services, with the time between its lines, beside that of a typical good request."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby

import numpy as np
import polars as pl

from logscope.analysis.diagnosis.window import Ints
from logscope.analysis.findings import Incident
from logscope.analysis.overview.services import Progress, services_of
from logscope.analysis.overview.stretch import span_of
from logscope.analysis.overview.survey import unwatched
from logscope.analysis.telling.quotes import Quotes
from logscope.parsing.base.http import METHOD
from logscope.parsing.base.levels import Level
from logscope.parsing.base.regex import ascii_only
from logscope.store.log import Log
from logscope.store.query.session_key import id_pattern

MAX_RECORDS = 500
"""A value that more records hold names a host or a user, and not a request."""
_SEARCHED_RECORDS = 20_000  # for requests to compare with
_HEAD_CHARACTERS = 4000
_ROUTE = ascii_only(r"""[ "=]/[A-Za-z][\w/.-]*""")
_BOOKKEEPING = re.compile(
    r"^(?:[a-z]\w*\.)+[A-Z][\w$]*[#:]\d+ |\[?\b(?i:(?:trace|span|req|request|correlation)[_.-]?id)[=:] ?[\w-]+[\],]? ?"
)
_ROUTE_WEIGHT = 3  # times a template's: one template often serves every route
_SLOW_FACTOR, _LEAST_ADDED_US = 4, 40_000  # less is a busy machine's jitter


@dataclass(frozen=True)
class Step:
    record: int
    service: str
    template: int
    level: int
    text: str
    time: int
    gap: int | None
    """Microseconds since the line before. None for the first, and in a log without times."""

    @property
    def gist(self) -> str:
        """The text without the logger's name and the ids, which would fill a narrow row."""
        return _BOOKKEEPING.sub("", self.text).strip() or self.text


@dataclass(frozen=True)
class Path:
    id: str
    steps: tuple[Step, ...]

    @property
    def services(self) -> list[str]:
        """In the order that it first reached them."""
        return list(dict.fromkeys(step.service for step in self.steps))

    @property
    def duration(self) -> int:
        return sum(step.gap or 0 for step in self.steps)

    @property
    def level(self) -> int:
        return max(step.level for step in self.steps)


@dataclass(frozen=True)
class Row:
    """One line of the request, the same line of the typical one, or both."""

    own: Step | None
    usual: Step | None

    @property
    def step(self) -> Step:
        step = self.own or self.usual
        assert step is not None
        return step


@dataclass(frozen=True)
class Comparison:
    path: Path
    typical: Path | None
    alike: int
    """How many good requests took the typical one's path."""
    rows: tuple[Row, ...]

    def is_slow(self, row: Row) -> bool:
        """A line that the typical request lacks is set against all of that request's time."""
        if not (self.typical and row.own and row.own.gap):
            return False
        usual = row.usual.gap or 0 if row.usual else self.typical.duration
        return row.own.gap > max(_SLOW_FACTOR * usual, usual + _LEAST_ADDED_US)

    def stands_out(self, row: Row) -> bool:
        return row.own is None or row.own.level >= Level.WARNING or self.is_slow(row)


def compare_request(
    log: Log, value: str, records: Ints, incidents: Sequence[Incident] = (), progress: Progress = unwatched
) -> Comparison:
    """`records` are those that hold the id `value`."""
    path = _path(log, value, records)
    found = _typical(log, value, records, [each for each in incidents if each.severity != "low"], progress)
    if found is None:
        return Comparison(path, None, 0, tuple(Row(step, None) for step in path.steps))
    typical = _path(log, found[0], found[1])
    return Comparison(path, typical, found[2], tuple(_aligned(path, typical)))


def _path(log: Log, value: str, records: Ints) -> Path:
    records = np.sort(records.astype(np.int64))
    records = records[np.argsort(log.columns(records).time, kind="stable")]
    columns, said = log.columns(records), Quotes(log).in_full(records.tolist())
    gaps = [None, *(np.diff(columns.time).tolist() if log.has_time else [None] * (len(records) - 1))]
    values = (each.tolist() for each in (columns.template, columns.event_level, columns.time))
    rows = zip(records.tolist(), services_of(log, records), *values, gaps, strict=True)
    steps = (Step(record, name, kind, level, said[record].text, at, gap) for record, name, kind, level, at, gap in rows)
    return Path(value, tuple(steps))


def _typical(
    log: Log, value: str, records: Ints, failures: Sequence[Incident], progress: Progress
) -> tuple[str, Ints, int] | None:
    """Of the good requests that share most with this one, those of the commonest path; of those, the median in time."""
    lines = _lines_with_ids(log, value, _searched(log, int(records.min()), failures), progress)
    own = _features(_described(log, records.astype(np.int64)).with_columns(key=pl.lit(value)))
    in_failure = pl.any_horizontal(False, *(pl.col("time").is_between(*span_of(each)) for each in failures))
    requests = (
        lines.group_by("key")
        .agg(
            "id",
            path=pl.col("template").sort().implode().hash(),
            took=pl.col("time").max() - pl.col("time").min(),
            level=pl.col("level").max(),
            is_calm=~in_failure.any(),
        )
        .filter(pl.col("id").list.len() <= MAX_RECORDS)
    )
    features = _features(lines.join(requests, on="key", how="semi"))
    # What few requests share says more than what all do.
    rarity = (len(requests) / pl.len().over("feature")).log1p() * pl.col("weight")
    shared = features.join(own, on="feature", how="semi").with_columns(score=rarity)
    scores = shared.group_by("key").agg(pl.col("score").sum().round(3))
    # A line that is routine in a system may be a warning, so one with a warning will do where there is no other.
    for level in (Level.INFO, Level.WARNING):
        good = requests.filter(pl.col("level") <= level).join(scores, on="key")
        good = good.filter(pl.col("is_calm") | ~pl.col("is_calm").any())
        if len(good := good.filter(pl.col("score") == pl.col("score").max())):
            commonest = good.sort(pl.len().over("path"), pl.col("id").list.len(), "key")["path"][-1]
            alike = good.filter(path=commonest).sort("took", "key")
            middle = alike.row(len(alike) // 2, named=True)
            return middle["key"], np.array(middle["id"]), len(alike)
    return None


def _searched(log: Log, record: int, failures: Sequence[Incident]) -> range:
    """Mostly what came before the request, or before the failure that it lies in."""
    onset = min(
        (each.first_record for each in failures if each.first_record <= record <= each.last_record), default=record
    )
    start = max(min(onset + _SEARCHED_RECORDS // 10, log.ids.stop) - _SEARCHED_RECORDS, log.ids.start)
    return range(start, min(start + _SEARCHED_RECORDS, log.ids.stop))


def _lines_with_ids(log: Log, value: str, ids: range, progress: Progress) -> pl.DataFrame:
    """A row for each record and each other id in it that looks like `value`."""
    by_shape = "".join(
        f"[0-9A-Za-z]{{{len(list(run))}}}" if is_word else pl.escape_regex("".join(run))
        for is_word, run in groupby(value, str.isalnum)
    )
    by_digits = rf"[0-9]{{{len(value)}}}" if value.isdecimal() else by_shape
    pattern, parts = id_pattern(value) or rf"(?-u:\b){by_digits}(?-u:\b)", []
    for start in range(0, len(ids), _SEARCHED_RECORDS // 10):
        progress(start / len(ids))
        lines = _described(log, np.array(ids[start : start + _SEARCHED_RECORDS // 10]))
        keyed = lines.with_columns(key=pl.col("text").str.extract_all(pattern).list.unique()).explode("key")
        parts.append(keyed.filter(pl.col("key") != value, pl.col("key").str.contains("[0-9]")))
    return pl.concat(parts)


def _described(log: Log, records: Ints) -> pl.DataFrame:
    columns, texts = log.columns(records), log.texts(records).str.slice(0, _HEAD_CHARACTERS)
    values = {"id": records, "template": columns.template, "level": columns.event_level, "time": columns.time}
    return pl.DataFrame(values).with_columns(text=texts)


def _features(lines: pl.DataFrame) -> pl.DataFrame:
    """What makes requests alike: the templates of their lines, and the routes that those name."""
    route = pl.col("text").str.extract(_ROUTE, 0).str.slice(1).str.replace_all(r"/[^/]*[0-9][^/]*", "/*")
    method = pl.col("text").str.extract(ascii_only(rf"\b{METHOD}\b"), 0).fill_null("")
    templates = lines.select("key", feature=pl.col("template").cast(pl.String), weight=1)
    return (
        pl.concat([templates, lines.select("key", feature=method + route, weight=_ROUTE_WEIGHT)]).drop_nulls().unique()
    )


def _aligned(path: Path, typical: Path) -> Iterator[Row]:
    """Lines of one template are paired first. Between those, a service's lines are paired in order."""
    own, other = ([(step.service, step.template) for step in each.steps] for each in (path, typical))
    for _, start, stop, usual_start, usual_stop in SequenceMatcher(None, own, other, autojunk=False).get_opcodes():
        usual = list(typical.steps[usual_start:usual_stop])
        for step in path.steps[start:stop]:
            place = next((n for n, each in enumerate(usual) if each.service == step.service), None)
            if place is None:
                yield Row(step, None)
            else:
                yield from (Row(None, each) for each in usual[:place])
                yield Row(step, usual[place])
                del usual[: place + 1]
        yield from (Row(None, each) for each in usual)
