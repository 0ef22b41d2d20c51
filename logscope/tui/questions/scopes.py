"""The sets of records that a question can be about."""

from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np

from logscope.store.log import Log
from logscope.store.query.attributes import Offer, offers_in
from logscope.store.query.search import IdArray
from logscope.tui.state.extent import Extent, batches_within, extent_of
from logscope.tui.state.view_state import ViewState

_LEAST_FOR_DEFAULT = 20  # records in an incident; percentiles of fewer say little


@dataclass(eq=False)
class Scope:
    name: str
    meaning: Hashable
    """Tells it from another of that name. It stays the same while the log grows."""
    log: Log
    among: range | IdArray
    span: Extent | None = None
    """If given, only those between these times or, in a log without any, these ids."""
    when: str = ""
    _offers: list[Offer] | None = field(default=None, init=False)

    @property
    def key(self) -> Hashable:
        return self.name, self.meaning, self.log.identity, self.log.ids, len(self.among)

    def ids(self) -> range | IdArray:
        """Too slow for the UI thread."""
        if self.span is None:
            return self.among
        found = (ids[inside] for ids, inside in batches_within(self.span, self.log, self.among))
        return np.concatenate([np.zeros(0, np.int64), *found])

    def offers(self) -> list[Offer]:
        """Too slow for the UI thread."""
        if self._offers is None:
            self._offers = offers_in(self.log, self.ids())
        return self._offers


class ScopeChoice:
    """The scopes on offer and the chosen one, which is remembered until the filters, selection or incident change."""

    def __init__(self, state: ViewState, *, prefers_incident: bool = False) -> None:
        self._state, self._prefers_incident = state, prefers_incident
        self.scopes: list[Scope] = []
        self._chosen = 0

    @property
    def current(self) -> Scope:
        return self.scopes[self._chosen]

    def step(self, direction: int) -> None:
        self._chosen = (self._chosen + direction) % len(self.scopes)

    def add_late_incident(self) -> None:
        """Offers an incident that analysis has found since the page was opened. The chosen scope stays."""
        if self._state.incident and not any(each.span for each in self.scopes):
            found = [each for each in _scopes(self._state) if each.span]
            self.scopes, self._chosen = [*found, *self.scopes], self._chosen + len(found)

    def refresh(self) -> None:
        state, before = self._state, self.scopes
        known = {scope.key: scope for scope in before}
        self.scopes = [known.get(scope.key, scope) for scope in _scopes(state)]
        if [(each.name, each.meaning) for each in before] != [(each.name, each.meaning) for each in self.scopes]:
            size = state.incident.last_record - state.incident.first_record + 1 if state.incident else 0
            wants_incident = self._prefers_incident and size >= _LEAST_FOR_DEFAULT
            self._chosen = next(at for at, each in enumerate(self.scopes) if wants_incident or each.span is None)


def _scopes(state: ViewState) -> list[Scope]:
    """The narrowest first."""
    log, snapshot, scopes = state.log, state.snapshot, []
    filters = (tuple(each.text for each in state.active_filters), state.context) if state.active_filters else None
    if len(state.selected_positions()):
        ids = state.chosen_ids()
        when = state.range_label(int(ids[0]), int(ids[-1]))
        scopes.append(Scope("Selection", (filters, state.selection), log, ids, when=when))
    if (incident := state.incident) and incident.first_record in log.ids:
        name, span = f"Incident {incident.rank}{', filtered' if filters else ''}", extent_of(incident, log)
        when = time_range(state, *span) if log.has_time else ""
        scopes.append(Scope(name, (filters, incident.id), log, state.visible.ids, span, when))
    if filters:
        scopes.append(Scope(f"Filtered{', with context' if state.context else ''}", filters, log, state.visible.ids))
    return [*scopes, Scope("Whole log", None, log, snapshot.ids if snapshot.order is None else snapshot.order)]


def time_range(state: ViewState, start: int, end: int) -> str:
    return "–".join(time_text(state, each) for each in (start, end))


def time_text(state: ViewState, microseconds: int) -> str:
    return state.local_time(microseconds).strftime("%b %d %H:%M" if state.spans_days else "%H:%M:%S")
