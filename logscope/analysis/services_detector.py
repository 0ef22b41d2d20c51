"""Reports what the diagnosis found: the error groups that are part of a failure, and requests that changed."""

from collections.abc import Hashable, Iterator
from dataclasses import replace

import numpy as np

from logscope.analysis.attribution.bounds import group_score, tells_of_harm
from logscope.analysis.detector import LogView
from logscope.analysis.diagnosis.diagnosis import Diagnosis
from logscope.analysis.diagnosis.likelihood import certainty
from logscope.analysis.diagnosis.ranker import ModelRanker
from logscope.analysis.diagnosis.sentences import say_blamed, say_change, say_course, say_death
from logscope.analysis.findings import Finding
from logscope.analysis.ranking.parameters import CREDIBLE_SCORE, LEAST_REPEATS, LONE_SCORE
from logscope.analysis.standstill import Standstills
from logscope.model_files.folder import Model
from logscope.parsing.base.failure_words import is_never_routine
from logscope.parsing.base.levels import Level
from logscope.store.log import Log
from logscope.wording import quote

_LEAST_GAIN = 12.0  # of log likelihood; many steps are tried, so less may be chance
_MAX_CHANGE_SCORE = 0.79  # requests that change need not have failed


class Services:
    """Errors that the ranking model takes for a failure, deaths, and requests that slow down or change course."""

    name = "services"
    statistical = True
    looks_ahead = True
    never_lags = True

    def __init__(self, model: Model | None = None) -> None:
        self.ranker = model and ModelRanker(model)
        """In place of the shipped one."""
        self._diagnosis: Diagnosis | None = None
        self._reported: dict[Hashable, Finding] = {}
        self._standstills = Standstills()

    def detect(self, view: LogView) -> Iterator[Finding]:
        diagnoser = view.diagnoser
        if diagnoser and diagnoser.latest:
            now = view.now if view.following else diagnoser.latest.window.end
            yield from self._standstills.find(diagnoser.latest, now)
        if diagnoser is None or diagnoser.latest is None or diagnoser.latest is self._diagnosis:
            return
        for earlier, own in diagnoser.sweep(self._diagnosis.window.ids.stop if self._diagnosis else 0):
            yield from _findings(view.log, earlier, own)
        self._diagnosis, reported = diagnoser.latest, self._reported
        own = range(diagnoser.latest_from, view.log.ids.stop)
        self._reported = {each.key: each for each in _findings(view.log, self._diagnosis, own)}
        yield from (each for key, each in self._reported.items() if reported.get(key) != each)
        # One that has left the window stands as it was last seen.
        gone = (each for key, each in reported.items() if key not in self._reported and each.record in own)
        yield from (replace(each, score=0) for each in gone)


def _findings(log: Log, diagnosis: Diagnosis, own: range) -> Iterator[Finding]:
    """Those that begin among the records `own`."""
    yield from _groups(log, diagnosis, own)
    ids = diagnosis.window.ids
    for change in diagnosis.changes:
        if change.gain >= _LEAST_GAIN and change.kind != "first_error" and ids[change.rows[0]] in own:
            yield Finding(
                ids[change.rows[0]],
                min(certainty(change.gain), _MAX_CHANGE_SCORE),
                f"{change.service}: {say_change(change)}",
                last=ids[change.rows[-1]],
                count=len(change.rows),
                start=int(diagnosis.window.time[change.rows[0]]),
                key=(change.kind, ids[change.rows[0]]),
            )


def _groups(log: Log, diagnosis: Diagnosis, own: range) -> Iterator[Finding]:
    window = diagnosis.window
    # Where most of a kind lies elsewhere, `severity` knows its history better.
    chosen = [
        (index, group)
        for index, group in enumerate(diagnosis.groups)
        if window.ids[group.rows[0]] in own
        and not diagnosis.is_reminder[index]
        and group_score(diagnosis, index) >= CREDIBLE_SCORE
        and (
            len(group.rows) > group.elsewhere
            or diagnosis.evidence[index].last_words
            or diagnosis.is_likeliest_cause(index)
        )
        and window.ids[group.rows[0]] in log.ids
    ]
    records = np.unique([window.ids[group.rows[0]] for _, group in chosen]).astype(np.int64)
    summaries = dict(zip(records.tolist(), log.summaries(records), strict=True)) if chosen else {}
    for index, group in chosen:
        seen, link, record = diagnosis.evidence[index], diagnosis.links[index], window.ids[group.rows[0]]
        told = window.exits.get(int(group.rows[0]))
        subject = told.service if told else group.service
        last = int(group.rows[-1])
        if seen.last_words and (life := diagnosis.lives.of.get(subject)):
            reason = subject + say_death(life).removeprefix("it")
            if life.deaths and life.deaths[-1].row in group.rows:
                last = max([last, *life.reminders])  # it lasts for as long as its supervisor says so
        elif link:
            reason = f"{' or '.join(link.callees[:2])}: {say_blamed([(group, len(group.rows))])}"
        else:
            reason = say_course(group, seen, window)
        # At info, a program tells of its work, which may well be to kill or to reject something.
        is_worrying = group.level != Level.INFO or group.call or is_never_routine(group.template)
        is_enough = (
            (is_worrying and len(group.rows) >= LEAST_REPEATS) or seen.last_words or tells_of_harm(diagnosis, index)
        )
        yield Finding(
            record,
            min(group_score(diagnosis, index), 1 if is_enough else LONE_SCORE),
            reason,
            last=window.ids[last],
            title=quote(summaries[record] or subject),
            count=len(group.rows),
            key=record,
        )
