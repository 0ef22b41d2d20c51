"""Makes log text safe to share: removes escapes, masks secrets and limits the length, in that order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from logscope.analysis.account import Account, Routine, Statement
from logscope.analysis.findings import Incident, Report
from logscope.redaction import mask_secrets
from logscope.reports.context_secrets import secrets_by_context, secrets_in_quotes, without
from logscope.reports.printable import printable
from logscope.store.log import Log

_Said = TypeVar("_Said", bound=Statement)
MAX_LINE_CHARACTERS = 1000
_MASKED_CHARACTERS = 20_000  # far past the cut, so that a secret lying across it is still recognised
CONTEXT_LINES = 30
"""Lines to mask on each side of an excerpt, since what shows a value to be a secret may stand outside it."""


def shareable(text: str, mask: bool) -> str:
    return shareable_lines([text], mask)[0]


def shareable_lines(lines: Sequence[str], mask: bool) -> list[str]:
    """One result for each line. They are masked as one text, since a secret or its name may lie on several."""
    shown = [printable(line.rstrip("\r").rpartition("\r")[2][:_MASKED_CHARACTERS]) for line in lines]
    if mask and shown:
        shown = mask_secrets("\n".join(shown)).split("\n")
    return [
        f"{text[:MAX_LINE_CHARACTERS]}…" if len(text) > MAX_LINE_CHARACTERS or len(line) > _MASKED_CHARACTERS else text
        for line, text in zip(lines, shown, strict=True)
    ]


def shareable_incident(incident: Incident, mask: bool, log: Log | None = None) -> Incident:
    """With its log, also masks what only the lines around its evidence show to be secret."""
    texts = _Texts(mask, secrets_by_context(log, incident) if mask and log is not None else [])
    return replace(
        incident,
        title=texts.flat(incident.title),
        source=texts.flat(incident.source),
        context=incident.context and texts.flat(incident.context),
        reasons=tuple(replace(reason, text=texts.flat(reason.text)) for reason in incident.reasons),
        evidence=tuple("\n".join(texts.lines(text)) for text in incident.evidence),
        findings=(),
        suspects=tuple(
            replace(each, name=texts.flat(each.name), reason=texts.flat(each.reason)) for each in incident.suspects
        ),
        account=incident.account and texts.account(incident.account),
        decisions=tuple(replace(each, text=texts.flat(each.text)) for each in incident.decisions),
    )


def shareable_report(report: Report, mask: bool, log: Log | None = None) -> Report:
    routine = report.routine
    texts = _Texts(mask, secrets_in_quotes(log, routine.examples) if routine and mask and log is not None else [])
    return replace(
        report,
        incidents=tuple(shareable_incident(incident, mask, log) for incident in report.incidents),
        dismissed=tuple(shareable_incident(incident, mask, log) for incident in report.dismissed),
        notices=tuple(replace(notice, text=shareable(notice.text, mask)) for notice in report.notices),
        routine=routine and texts.routine(routine),
    )


@dataclass(frozen=True)
class _Texts:
    mask: bool
    known_secrets: Sequence[str]

    def lines(self, text: str) -> list[str]:
        return shareable_lines(without(self.known_secrets, text).split("\n")[:50], self.mask)

    def flat(self, text: str) -> str:
        lines = self.lines(text)
        return lines[0] if len(lines) == 1 else shareable(" ".join(lines), self.mask)

    def statement(self, said: _Said) -> _Said:
        return replace(said, text=self.flat(said.text), source=self.flat(said.source), note=self.flat(said.note))

    def routine(self, routine: Routine) -> Routine:
        return replace(routine, examples=tuple(map(self.statement, routine.examples)))

    def account(self, account: Account) -> Account:
        return Account(
            headline=self.flat(account.headline),
            grounds=tuple(map(self.flat, account.grounds)),
            cause=account.cause and self.statement(account.cause),
            sign=account.sign and self.statement(account.sign),
            effects=tuple(map(self.statement, account.effects)),
            impact=tuple(replace(self.statement(each), route=self.flat(each.route)) for each in account.impact),
            remarks=tuple(map(self.flat, account.remarks)),
            ignored=account.ignored and self.routine(account.ignored),
        )
