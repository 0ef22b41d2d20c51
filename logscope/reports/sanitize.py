"""Makes log text safe to share: removes escapes, masks secrets and limits the length, in that order."""

from collections.abc import Sequence
from dataclasses import replace

from logscope.analysis.findings import Incident, Report
from logscope.redaction import mask_secrets
from logscope.reports.context_secrets import secrets_by_context, without
from logscope.reports.printable import printable
from logscope.store.log import Log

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
    known = secrets_by_context(log, incident) if mask and log is not None else []

    def lines(text: str) -> list[str]:
        return shareable_lines(without(known, text).split("\n")[:50], mask)

    def flat(text: str) -> str:
        return shareable(" ".join(lines(text)), mask)

    return replace(
        incident,
        title=flat(incident.title),
        source=flat(incident.source),
        context=incident.context and flat(incident.context),
        reasons=tuple(replace(reason, text=flat(reason.text)) for reason in incident.reasons),
        evidence=tuple("\n".join(lines(text)) for text in incident.evidence),
        findings=(),
        account=None,
        suspects=tuple(replace(each, name=flat(each.name), reason=flat(each.reason)) for each in incident.suspects),
    )


def shareable_report(report: Report, mask: bool, log: Log | None = None) -> Report:
    return replace(
        report,
        incidents=tuple(shareable_incident(incident, mask, log) for incident in report.incidents),
        notices=tuple(replace(notice, text=shareable(notice.text, mask)) for notice in report.notices),
    )
