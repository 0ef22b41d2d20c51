"""Compares each route's requests during an incident with those before it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import polars as pl

from logscope.analysis.account import Impact
from logscope.analysis.diagnosis.names import writer_in
from logscope.analysis.diagnosis.window import Flags, Floats, Ints, rows_by
from logscope.analysis.findings import Incident
from logscope.analysis.ranking.parameters import NEAR_US, SECOND_US, UNTIMED_STEP_US
from logscope.analysis.telling.access import AccessLogs
from logscope.analysis.telling.quotes import statement_at
from logscope.parsing.base.batch import Flag
from logscope.store.log import Log
from logscope.wording import amount, counted, lasting, percent

_RECORDS_AROUND = 50_000  # how far from the incident requests are looked for
_SAMPLE = 1000  # records read of a stream: of its 5xx and of the rest, during and before
_MAX_STREAMS = 4  # those with the most 5xx, and then the most requests
_MAX_ROUTES = 5
_LEAST_SUFFERING = 3  # requests of a route
_LEAST_MISSED = 15  # requests; a shorter pause may be chance
_LEAST_USUAL = 5  # requests of a route before the incident, to say what is usual
_LEAST_DEVIATIONS = 3.0  # standard deviations above the usual share
_SLOW_FACTOR, _NOTICEABLE_SECONDS = 4, 0.1  # a slow request takes both so many times as long as usual, and so much more
_LEAST_SHARE_REFUSED = 0.3  # with fewer 4xx, one careless client is the likelier reason
_LEAST_FOR_PERCENT = 10  # requests
_LEAST_SHARE_SLOW = 0.2  # fewer are the tail that any route has


@dataclass(frozen=True)
class Harm:
    routes: tuple[Impact, ...] = ()
    """The worst first."""
    summary: str = ""
    """A clause on all requests together."""


@dataclass(frozen=True)
class _Requests:
    """A sample of one stream's requests, in which each stands for `weight` of them."""

    record: Ints
    weight: Floats
    is_during: Flags
    status: Ints
    took: Floats
    in_seconds: Flags

    def only(self, rows: Ints | Flags) -> "_Requests":
        return _Requests(*(column[rows] for column in vars(self).values()))

    @property
    def count(self) -> int:
        return round(float(self.weight.sum()))


def harm_of(log: Log, access: AccessLogs, incident: Incident, span: tuple[int, int]) -> Harm:
    """Every figure comes from one stream, so that a request which passed through several counts once."""
    columns = log.columns(range(incident.first_record - _RECORDS_AROUND, incident.last_record + _RECORDS_AROUND))
    if not len(columns):
        return Harm()
    time = columns.time if log.has_time else columns.ids * UNTIMED_STEP_US
    start, end = (span[0] // SECOND_US * SECOND_US, span[1] + SECOND_US) if log.has_time else span
    # A stamp in whole seconds may lie just before the start of an incident that its request was part of.
    is_during = (time >= np.where(time % SECOND_US == 0, start, span[0])) & (time <= end)
    failed = columns.flags & Flag.SERVER_ERROR.value > 0
    streams = {stream: rows[time[rows] <= end] for stream, rows in access.rows(columns, time).items()}
    during = {stream: own for stream, rows in streams.items() if len(own := rows[is_during[rows]]) >= _LEAST_SUFFERING}
    found: dict[int, Harm] = {}
    for stream in sorted(during, key=lambda each: (-failed[during[each]].sum(), -len(during[each])))[:_MAX_STREAMS]:
        rows, weight = _sample(streams[stream], is_during * 2 + failed)
        read = access.read(stream, columns.ids[rows])
        rows, weight = rows[read["row"].to_numpy()], weight[read["row"].to_numpy()]
        status, took, in_seconds = (read[name].to_numpy() for name in ("status", "took", "in_seconds"))
        requests = _Requests(columns.ids[rows], weight, is_during[rows], status, took, in_seconds)
        place = f" to {writer_in(log, log.streams[stream]).service}" if len(streams) > 1 else ""
        found[stream] = _harm_in(log, requests, read["route"], place)
    suffered = {stream: sum(each.count for each in harm.routes) for stream, harm in found.items() if harm.routes}
    # Of those that saw much of the harm, the outermost.
    witnesses = [stream for stream, count in suffered.items() if 2 * count >= max(suffered.values())]
    if witnesses:
        return found[
            max(witnesses, key=lambda each: (access.is_edge(each, columns.ids[during[each]]), len(during[each])))
        ]
    for stream, rows in streams.items() if log.has_time else ():
        ids = columns.ids[rows]
        if (harm := _silence(log, ids, time[rows], (start, end))) and (
            len(streams) == 1 or access.is_edge(stream, ids)
        ):
            return harm
    return Harm()


def _silence(log: Log, ids: Ints, time: Ints, span: tuple[int, int]) -> Harm | None:
    """Steady requests that stop as the incident begins. `time` is theirs, up to its end."""
    earlier = time[time < span[0]][-_SAMPLE:]
    if len(earlier) < _LEAST_MISSED:
        return None
    pause, longest = span[1] - int(time[-1]), int(np.diff(earlier).max())
    missed = round(pause * len(earlier) / max(int(earlier[-1] - earlier[0]), SECOND_US))
    if missed < _LEAST_MISSED or pause < 2 * longest or span[0] - time[-1] > longest + NEAR_US:
        return None
    text = f"no request was logged for {lasting(pause / SECOND_US)}, usually {missed:,} in that time"
    last = replace(statement_at(log, int(ids[-1]), text), count=missed, note="the last one")
    return Harm((Impact(**vars(last), kind="stopped", route="", requests=0),), "requests stopped")


def _sample(rows: Ints, stratum: Ints) -> tuple[Ints, Floats]:
    """At random, since evenly spaced rows could keep step with a client that takes its routes in turn."""
    weight, random = np.zeros(len(rows)), np.random.default_rng(0)
    for places in rows_by(stratum[rows]).values():
        chosen = places if len(places) <= _SAMPLE else random.choice(places, _SAMPLE, replace=False)
        weight[chosen] = len(places) / len(chosen)
    return rows[weight > 0], weight[weight > 0]


def _harm_in(log: Log, requests: _Requests, routes: pl.Series, place: str) -> Harm:
    found = [
        impact
        for rows in rows_by(routes.rank("dense").to_numpy().astype(np.int64)).values()
        if requests.is_during[rows].sum() >= _LEAST_SUFFERING
        for impact in _impacts(log, routes[int(rows[0])], requests.only(rows))
    ]
    if not found:
        return Harm()
    found.sort(key=lambda each: (each.kind != "failed", -each.count, each.route))
    totals = {each.kind: sum(other.count for other in found if other.kind == each.kind) for each in found}
    kind = next(kind for kind, count in totals.items() if 2 * count >= max(totals.values()))
    share = _share(totals[kind], requests.only(requests.is_during).count)
    found.sort(key=lambda each: each.kind != kind)
    summary = f"{share} requests{place} {'failed' if kind == 'failed' else 'were slow'}"
    return Harm(tuple(found[:_MAX_ROUTES]), summary)


def _impacts(log: Log, route: str, requests: _Requests) -> Iterator[Impact]:
    during, before = requests.only(requests.is_during), requests.only(~requests.is_during)
    is_known = len(before.record) >= _LEAST_USUAL

    def impact(kind: Literal["failed", "slow"], suffered: _Requests, text: str) -> Impact:
        about = "" if (during.weight == 1).all() else "about "
        note = f"{about}{suffered.count:,} of {counted(during.count, 'request')}"
        first = replace(statement_at(log, int(suffered.record[0]), text), count=suffered.count, note=note)
        return Impact(**vars(first), kind=kind, route=route, requests=during.count)

    for hundreds in (5, 4):
        failed, earlier = (each.only(each.status // 100 == hundreds) for each in (during, before))
        usual = earlier.count / before.count if is_known else 0
        is_doubtful = hundreds == 4 and not (is_known and failed.count >= _LEAST_SHARE_REFUSED * during.count)
        if not is_doubtful and _is_more_than_usual(failed, during, usual, len(before.record) if is_known else None):
            against = f", usually {percent(usual) if usual else 'none'}" if is_known else ""
            text = f"{_share(failed.count, during.count)} {route} failed with {_statuses(failed)}{against}"
            yield impact("failed", failed, text)
    answered, earlier = (each.only((each.status < 400) & ~np.isnan(each.took)) for each in (during, before))
    if len(earlier.record) < _LEAST_USUAL:
        return
    usual, in_seconds = float(np.median(earlier.took)), bool(earlier.in_seconds.all())
    least = max(_SLOW_FACTOR * usual, usual + _NOTICEABLE_SECONDS if in_seconds else 0)
    slow = answered.only(answered.took > max(least, np.quantile(earlier.took, 0.9)))
    is_common = slow.count >= _LEAST_SHARE_SLOW * answered.count
    if is_common and (usual or in_seconds) and _is_more_than_usual(slow, answered, *_share_over(earlier, least)):
        took = float(np.median(slow.took))
        normal = lasting(usual) if usual else "under 1 ms"
        how = f"{lasting(took)}, usually {normal}" if in_seconds else f"{amount(took / usual)} times as long as usual"
        some = "" if slow.count >= (1 - _LEAST_SHARE_SLOW) * during.count else f"{_share(slow.count, during.count)} "
        yield impact("slow", slow, f"{some}{route} took {how}")


def _share_over(requests: _Requests, least: float) -> tuple[float, int]:
    return float(np.mean(requests.took > least)), len(requests.record)


def _is_more_than_usual(some: _Requests, among: _Requests, usual: float, seen_before: int | None) -> bool:
    if len(some.record) < _LEAST_SUFFERING:
        return False
    if seen_before is None:
        return True
    chance = max(usual, 0.5 / (seen_before + 1))  # none in a few requests does not show that there are never any
    deviation = math.sqrt(among.count * chance * (1 - chance))
    return some.count >= 2 * usual * among.count and some.count - among.count * chance >= _LEAST_DEVIATIONS * deviation


def _share(part: int, whole: int) -> str:
    """Rounding never makes it 100%."""
    if whole < _LEAST_FOR_PERCENT:
        return f"{part} of {whole}"
    return "100% of" if part >= whole else f"{percent(min(part / whole, 0.99))} of"


def _statuses(requests: _Requests) -> str:
    statuses, counts = np.unique(requests.status, return_counts=True)
    return f"{statuses[0] // 100}xx" if len(statuses) > 2 else " or ".join(map(str, statuses[np.argsort(-counts)]))
