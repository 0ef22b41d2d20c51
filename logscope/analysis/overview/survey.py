"""Gathers, once, what the lanes, the chains of blame and the error groups are all made from."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from logscope.analysis.attribution.diagnoser import Diagnoser
from logscope.analysis.baseline.profile import Baseline
from logscope.analysis.diagnosis.diagnosis import Diagnosis
from logscope.analysis.diagnosis.ranker import shipped_ranker
from logscope.analysis.findings import Incident
from logscope.analysis.overview.chains import Blame, blames_in
from logscope.analysis.overview.life_events import LifeEvent, life_events
from logscope.analysis.overview.services import Progress, Services
from logscope.analysis.overview.stretch import stretch_that_matters
from logscope.store.log import Log
from logscope.store.query.histogram import Axis

_MAX_DIAGNOSED = 3  # failures; each may need a window of its own


@dataclass(frozen=True, eq=False)
class Survey:
    log: Log
    incidents: tuple[Incident, ...]
    chosen: Incident | None
    baseline: Baseline | None
    services: Services
    events: dict[str, list[LifeEvent]]
    diagnoses: tuple[Diagnosis, ...]
    """Of the log's end, and of the windows around its first few failures."""
    blames: tuple[Blame, ...]
    """During the chosen incident."""
    whole: Axis
    stretch: Axis
    """The part of `whole` that matters. Both are one column wide."""

    @property
    def failure(self) -> Incident | None:
        """The chosen incident, unless it is only a minor event."""
        return self.chosen if self.chosen and self.chosen.severity != "low" else None

    @property
    def names(self) -> list[str]:
        """Of the services that have a log, and of any other that is suspected, blamed or said to have crashed."""
        suspects = [each.name for each in self.failure.suspects] if self.failure else []
        crashed = [name for name, events in self.events.items() if any(each.kind == "crash" for each in events)]
        return list(dict.fromkeys([*self.services.names, *suspects, *(each.callee for each in self.blames), *crashed]))

    @property
    def failures(self) -> list[Incident]:
        return [each for each in self.incidents if each.severity != "low"]


def unwatched(share: float) -> None:
    """The `Progress` of work that nobody watches or cancels."""


def survey(
    log: Log,
    incidents: Sequence[Incident],
    chosen: Incident | None,
    *,
    baseline: Baseline | None = None,
    following: bool = False,
    earlier: Survey | None = None,
    progress: Progress = unwatched,
) -> Survey:
    """For a log that holds at least one record. `earlier` is a survey of the same log before it grew, if any."""
    services = Services.of(log, progress, earlier.services if earlier else None)
    baseline = baseline and baseline.restated(log)
    diagnoser = Diagnoser(log, None, shipped_ranker(), time.time)
    diagnoser.update(baseline, following=following)
    leads = [each.record for each in (chosen, *incidents) if each and each.severity != "low" and each.record in log.ids]
    for count in range(1, len(leads[:_MAX_DIAGNOSED]) + 1):  # one at a time, so that the work can be cancelled
        progress(0)
        diagnoser.cover(leads[:count])
    diagnoses = tuple(filter(None, dict.fromkeys([*map(diagnoser.around, leads), diagnoser.latest])))
    events = life_events(services, diagnoses, progress)
    whole = Axis.over(log, log.ids, 1)
    stretch = stretch_that_matters(log, whole, incidents, chosen, at_end=following and not leads)
    own = diagnoser.around(chosen.record) if chosen and chosen.record in leads else None
    blames = tuple(blames_in(log, own, chosen)) if own and chosen else ()
    return Survey(log, tuple(incidents), chosen, baseline, services, events, diagnoses, blames, whole, stretch)
