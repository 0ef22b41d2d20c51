"""Readies log text for other people's eyes: escapes out, secrets masked, length bounded, in that order."""

import re
from collections.abc import Sequence
from dataclasses import replace

from logscope.analysis.findings import Incident, Report
from logscope.reports.plain import printable
from logscope.secrets import MASK, mask_secrets

MAX_LINE_CHARACTERS = 1000
_MASKED_CHARACTERS = 20_000  # far past the cut, so that a secret lying across it is still recognised
_KEY_BODY = re.compile(r"(?<!\S)(?=\S*[a-z])(?=\S*[A-Z])[A-Za-z0-9+/]{60,80}={0,2}$")
_KEY_END = re.compile(r"-----END [A-Z ]*PRIVATE KEY-----")


def shareable(text: str, mask: bool) -> str:
    line = printable(text.rstrip("\r").rpartition("\r")[2][:_MASKED_CHARACTERS])
    if mask:
        line = _KEY_BODY.sub(MASK, mask_secrets(line))
    if len(line) > MAX_LINE_CHARACTERS or len(text) > _MASKED_CHARACTERS:
        return f"{line[:MAX_LINE_CHARACTERS]}…"
    return line


def shareable_lines(lines: Sequence[str], mask: bool) -> list[str]:
    """Line for line. An excerpt may begin inside a private key, whose short last line only its end marker reveals."""
    return [
        MASK if mask and _KEY_END.search(following) else shareable(line, mask)
        for line, following in zip(lines, [*lines[1:], ""], strict=False)
    ]


def shareable_incident(incident: Incident, mask: bool) -> Incident:
    def flat(text: str) -> str:
        return shareable(" ".join(shareable_lines(text.split("\n")[:50], mask)), mask)

    return replace(
        incident,
        title=flat(incident.title),
        source=flat(incident.source),
        context=incident.context and flat(incident.context),
        reasons=tuple(replace(reason, text=flat(reason.text)) for reason in incident.reasons),
        evidence=tuple("\n".join(shareable_lines(text.split("\n")[:50], mask)) for text in incident.evidence),
        findings=(),
    )


def shareable_report(report: Report, mask: bool) -> Report:
    return replace(
        report,
        incidents=tuple(shareable_incident(incident, mask) for incident in report.incidents),
        notices=tuple(replace(notice, text=shareable(notice.text, mask)) for notice in report.notices),
    )
