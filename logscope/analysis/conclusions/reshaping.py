"""Splits an incident in two, merges two into one, and makes one where no detector found any."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from heapq import nlargest

import numpy as np

from logscope.analysis.account import Account, Statement
from logscope.analysis.conclusions.reteller import Reteller
from logscope.analysis.findings import SEVERITIES, Finding, Incident, Reason
from logscope.analysis.ranking.parameters import CREDIBLE_SCORE, MAX_REASONS
from logscope.parsing.base.levels import Level
from logscope.store.log import Log
from logscope.wording import quote

_MAX_SPLITS, _MAX_PAUSES = 60, 3  # places that are offered for a split
_USER = "you"  # in place of a detector's name
_LATER_ERRORS = re.compile(r", then [\d,]+ (?:more )?errors?$")  # a title counts those of the whole incident


def own_incident(reteller: Reteller, record: int, id: int) -> Incident:
    said, time = reteller.quote(record), reteller.time_of(record)
    incident = Incident(
        id=id, rank=0, severity="low", score=0.0, title=said.text, source=said.source, line=said.line,
        first_line=said.line, last_line=said.line, start=time, end=time, reasons=(), record=record,
        first_record=record, last_record=record, findings=(_chosen(record),), account=Account(said.text, sign=said),
    )  # fmt: skip
    return reteller.led_by(incident, record)


def can_split(incident: Incident, record: int) -> bool:
    return incident.first_record < record <= incident.last_record


def split_places(log: Log, incident: Incident) -> set[int]:
    """Where a second incident may well begin: at a strong finding, or where its lines go on after a long pause."""
    held = [each for each in incident.findings if each.record in log.ids]
    strongest = np.array([each.record for each in nlargest(_MAX_SPLITS, held, key=lambda each: each.score)], np.int64)
    events, alike = log.columns(strongest).event, [np.empty(0, np.int64)]
    for columns in log.column_batches(range(incident.first_record, incident.last_record + 1)):
        alike.append(columns.ids[np.isin(columns.event, events) & (columns.event_level >= Level.WARNING)])
    ids = np.concatenate(alike)
    pauses = np.diff(log.columns(ids).time if log.has_time else ids)
    resumed = ids[1:][np.argsort(-pauses, kind="stable")[:_MAX_PAUSES]]
    return {record for record in (*strongest.tolist(), *resumed.tolist()) if can_split(incident, record)}


def split(reteller: Reteller, incident: Incident, record: int, id: int) -> tuple[Incident, Incident]:
    """The part before the record, and the part from it on. Both keep the severity, so that neither passes a gate."""
    first = max(incident.first_record, reteller.log.ids.start)
    early = replace(incident, first_record=first, last_record=record - 1, end=reteller.time_of(record - 1))
    early = replace(early, start=min(filter(None, (early.start, early.end)), default=None), open=False, recovered=None)
    late = replace(incident, id=id, first_record=record, start=reteller.time_of(record), context=None)
    late = replace(late, end=max(filter(None, (late.start, late.end)), default=None))
    before = [each for each in incident.findings if each.record < record]
    after = [each for each in incident.findings if each.record >= record]
    return _part(reteller, early, before), _part(reteller, late, after)


def merge(reteller: Reteller, one: Incident, other: Incident) -> Incident:
    """It is told as the worse of the two, or the earlier of equals. The other's line joins its effects."""
    main, minor = sorted((one, other), key=lambda each: (-SEVERITIES.index(each.severity), each.first_record))
    last = max(main, minor, key=lambda each: each.last_record)
    merged = replace(
        main,
        id=one.id,
        score=max(main.score, minor.score),
        first_record=min(main.first_record, minor.first_record),
        last_record=last.last_record,
        start=min(filter(None, (main.start, minor.start)), default=None),
        end=max(filter(None, (main.end, minor.end)), default=None),
        open=main.open or minor.open,
        recovered=last.recovered,
        reasons=tuple(dict.fromkeys([*main.reasons, *minor.reasons])),
        evidence=tuple(dict.fromkeys([*main.evidence, *minor.evidence])),
        findings=(*main.findings, *minor.findings),
        decisions=tuple(dict.fromkeys([*main.decisions, *minor.decisions])),
    )
    merged = reteller.led_by(merged, main.record, main.line)
    if (account := main.account) is None:
        return merged
    theirs = (minor.account and minor.account.opening) or reteller.quote(minor.record, minor.line)
    account = with_lines(account, [theirs])
    mentioned = (*account.mentioned, *(minor.account.mentioned if minor.account else ()))
    return _with_own_harm(reteller, replace(merged, account=replace(account, mentioned=mentioned)))


def with_lines(account: Account, lines: Iterable[Statement | None]) -> Account:
    """Adds lines ahead of its effects. One that comes before the opening is the first sign."""
    opening, sign, effects = account.opening, account.sign, list(account.effects)
    for said in reversed([each for each in lines if each]):
        told = [account.cause, sign, *effects]
        if any(each and (each.record, each.line) == (said.record, said.line) for each in told):
            continue
        if sign is None and opening and said.record < opening.record:
            sign = said
        else:
            effects.insert(0, said)
    return replace(account, sign=sign, effects=tuple(effects))


def _part(reteller: Reteller, part: Incident, findings: Sequence[Finding]) -> Incident:
    """The part that holds the line to read first keeps the account. The other is told anew, without suspects."""
    held = [each for each in findings if each.record in reteller.log.ids]
    within = range(part.first_record, part.last_record + 1)
    part = replace(part, findings=tuple(findings) if held else (_chosen(part.first_record),))
    strongest = nlargest(MAX_REASONS, {each.reason: each for each in held[::-1]}.values(), key=lambda each: each.score)
    if part.record not in within:
        credible = [each for each in held if each.score >= CREDIBLE_SCORE and each.record in within]
        lead = min(credible, key=lambda each: (each.supporting, each.record, -each.score), default=None)
        lead = lead or _chosen(part.first_record)
        strongest = [lead, *(each for each in strongest if each.reason != lead.reason)]
        title = lead.title or (reteller.quote(lead.record).text if lead.detector == _USER else lead.reason)
        part = replace(part, title=title, suspects=(), evidence=(), reasons=_reasons(strongest))
        part = reteller.led_by(part, lead.record, lead.line)
        return replace(part, account=part.account and reteller.account(part))
    own = "\n".join(reteller.log.texts(np.array([part.record, *(each.record for each in strongest)])))
    part = replace(
        part,
        reasons=tuple(each for each in part.reasons if any(_is_reason_of(each, finding) for finding in held))
        or part.reasons[:1],
        evidence=tuple(each for each in part.evidence if each in own),
        title=_LATER_ERRORS.sub("", part.title),
    )
    part = reteller.led_by(part, part.record, part.line)
    if (account := part.account) is None:
        return part
    cause, sign = (each if each and each.record in within else None for each in (account.cause, account.sign))
    sign = sign if cause or sign else reteller.quote(part.record, part.line)
    effects = tuple(_uncounted(each) for each in account.effects if each.record in within)
    account = replace(account, cause=cause and _uncounted(cause), sign=sign and _uncounted(sign), effects=effects)
    remarks = tuple(each for each in account.remarks if any(each == reason.text for reason in part.reasons))
    elsewhere = [quote(each.text) for each in account.mentioned if each.record not in within]
    grounds = tuple("" if any(quoted in each for quoted in elsewhere) else each for each in account.grounds)
    account = replace(account, headline=_LATER_ERRORS.sub("", account.headline), grounds=grounds, remarks=remarks)
    return _with_own_harm(reteller, replace(part, account=account))


def _with_own_harm(reteller: Reteller, incident: Incident) -> Incident:
    """Counts the requests again, since its extent has changed."""
    account = incident.account
    if account is None or incident.severity == "low":
        return incident
    harm, headline = reteller.harm(incident), account.headline
    if account.impact and incident.suspects:  # the headline has a clause on them, beside the one on the suspect
        clauses = [harm.summary if " requests" in f" {each}" else each for each in headline.split("; ")]
        headline = "; ".join(filter(None, clauses)) or headline
    return replace(incident, account=replace(account, headline=headline, impact=harm.routes))


def _uncounted(said: Statement) -> Statement:
    """Its count was of the whole incident."""
    return replace(said, count=1, note="") if said.count > 1 else said


def _is_reason_of(reason: Reason, finding: Finding) -> bool:
    return reason.detector == finding.detector and (finding.reason in reason.text or reason.text in finding.reason)


def _reasons(findings: Sequence[Finding]) -> tuple[Reason, ...]:
    return tuple(Reason(each.detector, each.reason, each.expected, each.seen) for each in findings)


def _chosen(record: int) -> Finding:
    return Finding(record, CREDIBLE_SCORE, "you chose this line", detector=_USER)
