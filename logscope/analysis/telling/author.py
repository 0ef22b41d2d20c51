"""Writes one incident's account: chooses its lines, and words them."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from heapq import nlargest

import numpy as np

from logscope.analysis.account import Account, Statement
from logscope.analysis.findings import Finding, Incident
from logscope.analysis.telling.access import is_access_line
from logscope.analysis.telling.cast import Cast
from logscope.analysis.telling.headline import headline
from logscope.analysis.telling.impact import Harm
from logscope.analysis.telling.quotes import Quotes, one_line, repeated, template_of
from logscope.analysis.telling.real_words import RealWords
from logscope.analysis.telling.routine import examples_of, routine_of
from logscope.parsing.base.levels import Level
from logscope.store.log import Log

_MAX_EFFECTS = 3
_MAX_REMARKS = 2
_MAX_WEIGHED = 12  # findings, and error groups, that may become effects or be quoted in a suspect's reason
_LEAST_EFFECT_SCORE = 0.5  # a finding this strong is likely a fault


class Author:
    def __init__(self, log: Log, quotes: Quotes, signals: Collection[str]) -> None:
        self._log, self._quotes, self._signals = log, quotes, signals

    def account(self, incident: Incident, cast: Cast | None, harm: Harm) -> Account:
        lead, held = incident.record, self._log.ids
        if lead not in held:
            return Account(RealWords(()).of(incident.title))
        if incident.severity == "low":  # no failure, so it has no cause or effect
            words = self._real_words([lead])
            sign = _as_lead(_counted(self._quotes.of([lead])[lead], cast), incident, words)
            return Account(words.of(incident.title), sign=sign, remarks=self._remarks(incident, words))
        findings = sorted((each for each in incident.findings if each.record in held), key=lambda each: -each.score)
        findings = findings[:_MAX_WEIGHED]
        cause = self._cause(incident, cast)
        told = [lead] if cause is None or cause == lead else [cause, lead]
        effects = self._effects(told, findings, cast, harm)
        shown = {template_of(self._log, record) for record in (*told, *effects)}
        routine = [group for group in cast.routine if group.template not in shown] if cast else []
        examples = examples_of(routine, cast.diagnosis) if cast else ()
        words = self._real_words([*told, *effects, *self._mentioned(incident, findings, cast), *examples])
        said = {record: _counted(each, cast) for record, each in self._quotes.in_full([*told, *effects]).items()}
        first = _as_lead(said[lead], incident, words)
        later = [first] if cause is not None and cause < lead else []
        later += [_as_effect(said[record], findings, cast, words) for record in effects]
        has_own_title = any(reason.detector not in self._signals for reason in incident.reasons[:1])
        keeps_title = has_own_title or not incident.suspects
        return Account(
            headline=words.of(incident.title) if keeps_title else headline(incident.suspects, cast, harm.summary),
            grounds=tuple(words.of(each.reason, shown) for each in incident.suspects),
            cause=None if cause is None else first if cause == lead else said[cause],
            sign=first if cause is None or cause > lead else None,
            effects=tuple(later[:_MAX_EFFECTS]),
            impact=harm.routes,
            remarks=self._remarks(incident, words),
            ignored=routine_of(routine, cast.diagnosis, self._quotes, len(self._log)) if cast else None,
            mentioned=tuple(words.quoted.values()),
        )

    def _cause(self, incident: Incident, cast: Cast | None) -> int | None:
        """Only a complaint is a cause. A request, a slow line or the last line before a silence is a sign."""
        lead, suspects = incident.record, incident.suspects
        if suspects and not suspects[0].is_likely:
            return None
        cause = cast.cause(suspects[0].name, lead) if cast and suspects else lead
        if cause != lead:
            return cause if cause is not None and cause in self._log.ids else None
        is_shown_by_line = any(each.record == lead and each.start is None for each in incident.findings)
        is_complaint = is_shown_by_line and self._log.columns(range(lead, lead + 1)).level[0] >= Level.WARNING
        is_cause = (is_complaint and not is_access_line(self._log, lead)) or (cast and cast.who_died_at(lead))
        return lead if is_cause else None

    def _effects(self, told: list[int], findings: Sequence[Finding], cast: Cast | None, harm: Harm) -> list[int]:
        """The diagnosis's failures, then strong findings, such as a silence. One is enough for each source."""
        found = [
            each.record
            for each in findings
            if each.score >= _LEAST_EFFECT_SCORE
            and each.detector in self._signals
            and (each.start is not None or each.record > min(told))
            and not (cast and cast.is_routine(each.record))
        ]
        candidates = [each for each in (cast.effects(told) if cast else ()) if each in self._log.ids][:_MAX_WEIGHED]
        templates, by_source = {template_of(self._log, record) for record in told}, dict[int, int]()
        for record in (*candidates, *found):
            template = template_of(self._log, record)
            if template not in templates and not (
                harm.routes and is_access_line(self._log, record)
            ):  # the impact tells those
                templates.add(template)
                by_source.setdefault(self._source(record), record)
        own = {self._source(record) for record in told}
        return sorted(by_source.values(), key=lambda record: self._source(record) in own)[:_MAX_EFFECTS]

    def _mentioned(self, incident: Incident, findings: Sequence[Finding], cast: Cast | None) -> list[int]:
        """Records whose templates the remarks and the suspects' reasons may quote."""
        others = (each for each in incident.findings if each.detector not in self._signals)
        remarked = [each.record for each in nlargest(_MAX_WEIGHED, others, key=lambda each: each.score)]
        quoting = {each.name for each in incident.suspects if '"' in each.reason}
        if not (cast and (quoting or remarked)):
            return remarked
        parts = [part for part in cast.parts if remarked or part.group.service in quoting][:_MAX_WEIGHED]
        return [*(each.record for each in findings), *(int(part.records[0]) for part in parts), *remarked]

    def _real_words(self, records: list[int]) -> RealWords:
        said = self._quotes.of(records)
        return RealWords((template_of(self._log, record), said[record]) for record in records if record in said)

    def _remarks(self, incident: Incident, words: RealWords) -> tuple[str, ...]:
        remarks = [each.text for each in incident.reasons[1:] if each.detector not in self._signals]
        return tuple(dict.fromkeys(words.whole(remarks)))[:_MAX_REMARKS]

    def _source(self, record: int) -> int:
        return int(self._log.columns(np.array([record])).stream[0])


def _counted(statement: Statement, cast: Cast | None) -> Statement:
    part = cast.part_of(statement.record) if cast else None
    return repeated(statement, len(part.records) if part else 1)


def _as_effect(statement: Statement, findings: Sequence[Finding], cast: Cast | None, words: RealWords) -> Statement:
    """An error speaks for itself. For an ordinary line, a finding has to say what changed."""
    finding = next((each for each in findings if each.record == statement.record), None)
    if finding is None or (cast and cast.part_of(statement.record)):
        return statement
    return replace(statement, note=words.about(statement.text, finding.reason))


def _as_lead(statement: Statement, incident: Incident, words: RealWords) -> Statement:
    if statement.line != incident.line:  # a line inside the record
        statement = replace(statement, line=incident.line, text=one_line("".join(incident.evidence[:1])))
    reason = "".join(each.text for each in incident.reasons[:1])
    if not incident.suspects or incident.severity == "low":  # the title is then the headline
        reason = reason.removeprefix(f"{incident.title} ")
    is_about_suspect = any(reason.startswith((f"{each.name}:", f"{each.name} died")) for each in incident.suspects)
    if not reason or (is_about_suspect and incident.severity != "low"):  # the suspect's own reason says it
        return statement
    return replace(statement, note=words.about(statement.text, reason))
