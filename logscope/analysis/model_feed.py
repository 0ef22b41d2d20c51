"""Hands a model each window once it is whole, from a file at once or from a tail as it grows."""

from collections import OrderedDict
from collections.abc import Mapping

import numpy as np
import polars as pl

from logscope.analysis.view import LogView
from logscope.store.windows import (
    WindowRule,
    Windows,
    positions,
    session_keys,
    session_windows,
    spans,
    window_openings,
)

MAX_OPEN_SESSIONS = 100_000
_LEAST_PAUSE = {"microseconds": 2_000_000, "records": 100}
_NONE = np.empty(0, np.int64)


class SlidingFeed:
    """Count and time windows."""

    def __init__(self, rule: WindowRule) -> None:
        self._rule = rule
        self._opening: int | None = None
        self._first = 0  # no window still to come holds an earlier record

    def take(self, view: LogView) -> Windows:
        rule = self._rule
        ids = range(max(self._first, view.log.ids.start), view.new.stop)
        reached = ids.stop if rule.kind == "count" else view.now
        waiting = self._opening is not None and self._opening + rule.size > reached
        if not ids or (view.following and (waiting or (rule.kind == "time" and not view.log.has_time))):
            return Windows(_NONE, _NONE, _NONE)
        places = positions(view.log, rule, ids)
        if self._opening is None or self._first < ids.start:  # at first, or if what was awaited has aged out
            self._opening, self._first = int(places[0]), ids.start
        openings = window_openings(places, rule, self._opening, ended=not view.following)
        if view.following:
            openings = openings[openings + rule.size <= reached]
        if len(openings):
            self._opening = int(openings[-1]) + rule.step
            # The last window's records are kept, for the one that will end with the log.
            self._first = ids.start + int(np.searchsorted(places, openings[-1]))
        return Windows(np.arange(ids.start, ids.stop), *spans(places, openings, rule.size))


class SessionFeed:
    """A tail's session is whole once it has been silent for longer than those in training were.

    If it goes on after all, it is handed over again.
    """

    def __init__(self, rule: WindowRule, pauses: Mapping[str, int]) -> None:
        self._session = rule.session
        self._pauses = {unit: max(int(pauses[unit]), least) for unit, least in _LEAST_PAUSE.items()}
        self._records: OrderedDict[str, list[int]] = OrderedDict()
        self._waiting: OrderedDict[str, int] = OrderedDict()

    def take(self, view: LogView) -> Windows:
        fresh = session_windows(session_keys(view.log, self._session, view.new))
        if not view.following and not self._records:
            return fresh
        assert fresh.keys is not None
        timed = view.log.has_time
        latest = fresh.members[fresh.stops - 1]
        moments = view.columns.time[latest - view.new.start] if timed else latest
        keys = fresh.keys.to_list()
        for index in np.argsort(latest, kind="stable").tolist():
            key = keys[index]
            self._records[key] = self._records.pop(key, [])
            self._records[key] += fresh.ids(index).tolist()
            self._waiting.pop(key, None)
            self._waiting[key] = int(moments[index])

        cutoff = view.now - self._pauses["microseconds"] if timed else view.new.stop - self._pauses["records"]
        whole = {}
        while self._waiting:
            key, moment = next(iter(self._waiting.items()))
            if view.following and moment >= cutoff and len(self._waiting) <= MAX_OPEN_SESSIONS:
                break
            del self._waiting[key]
            if self._records[key][0] >= view.log.ids.start:  # one that has partly aged out would look broken
                whole[key] = self._records[key]
        while len(self._records) > MAX_OPEN_SESSIONS:
            self._records.popitem(last=False)
        table = pl.DataFrame(
            {"key": list(whole), "id": list(whole.values())}, {"key": pl.String, "id": pl.List(pl.Int64)}
        )
        return session_windows(table.explode("id").drop_nulls())
