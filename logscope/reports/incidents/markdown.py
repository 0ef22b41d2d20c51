"""The report for a ticket or a post-mortem."""

import re
from collections.abc import Sequence

from click import unstyle

from logscope.reports.incidents.content import Entry, PlacedRow, ReportContent
from logscope.reports.incidents.text import chart
from logscope.wording import counted

# Backslashes would stop Markdown itself, but not GitHub's links, @mentions, #references and :emoji:. Code spans do.
_MARKUP = re.compile(r"[\\`*_\[\]<>&|~$@#]|:\S*[:/]|www\.", re.IGNORECASE)


def render(content: ReportContent) -> str:
    blocks = [f"# Log report: {_inline(content.subject)}", " · ".join(content.facts), f"**{content.verdict}**"]
    entries = content.entries
    if content.routine:
        blocks.append(_list(content.routine))
    if entries:
        blocks.append("## Minor events" if content.is_calm else "## Incidents")
        for entry in entries:
            blocks += _incident(entry)
    if content.omitted:
        blocks.append(f"Not shown: {counted(content.omitted, 'more incident')}.")
    if rows := chart(content, 80):
        blocks += ["## Timeline", _fenced([unstyle(row) for row in rows])]
    if notes := content.notes:
        blocks.append("## Notes")
        for note in notes:
            heading = " · ".join(filter(None, [_code(note.place), note.when, _inline(note.text)]))
            blocks += [heading, _fenced(note.lines)]
    if entries:
        blocks.append("## Evidence")
        for entry in entries:
            blocks += _evidence(entry)
    if notices := content.report.notices:
        blocks += ["## Notices", "\n".join(f"- Notice: {_inline(notice.text)}" for notice in notices)]
    return "\n\n".join(blocks) + "\n"


def _incident(entry: Entry) -> list[str]:
    incident = entry.incident
    digits = max((len(str(line.number)) for line in entry.excerpt), default=0)
    return [
        f"### {incident.rank}. {incident.severity.capitalize()}: {_inline(incident.headline)}",
        " · ".join([_code(entry.place), *entry.facts]),
        _list(entry.rows),
        _fenced([f"{'>' if line.landing else ' '} {line.number:>{digits}}  {line.text}" for line in entry.excerpt]),
    ]


def _list(rows: Sequence[PlacedRow]) -> str:
    def item(row: PlacedRow) -> str:
        text = _code(row.text) if row.is_quote and row.text else _inline(row.text)
        reference = " · ".join(filter(None, [row.place and _code(row.place), row.when, _inline(row.note)]))
        return f"- **{_inline(row.label)}**: {text}" + (reference and f" ({reference})")

    return "\n".join(map(item, rows))


def _evidence(entry: Entry) -> list[str]:
    further = [_fenced(entry.further_evidence)] if entry.further_evidence else []
    return [f"### For incident {entry.incident.rank}", _list(entry.details), *further]


def _inline(text: str) -> str:
    return " ".join(_as_code(word) if _MARKUP.search(word) else word for word in text.split())


def _as_code(word: str) -> str:
    core = word.lstrip('"(').rstrip('"),.:;')
    return word.replace(core, _code(core), 1) if core else _code(word)


def _code(text: str) -> str:
    fence = "`" * (_longest_fence(text) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def _fenced(lines: list[str]) -> str:
    text = "\n".join(lines)
    fence = "`" * max(3, _longest_fence(text) + 1)
    return f"{fence}text\n{text}\n{fence}"


def _longest_fence(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
