"""The report for a ticket or a post-mortem."""

import re
from collections.abc import Sequence

from click import unstyle
from rich.cells import cell_len, set_cell_size

from logscope.analysis.overview.lanes import MARKS
from logscope.reports.incidents.content import Entry, PlacedRow, ReportContent
from logscope.reports.incidents.overview import ErrorRow, Overview, overview_of
from logscope.reports.incidents.text import chart
from logscope.store.query.histogram import sparkline
from logscope.wording import counted

# Backslashes would stop Markdown itself, but not GitHub's links, @mentions, #references and :emoji:. Code spans do.
_MARKUP = re.compile(r"[\\`*_\[\]<>&|~$@#]|:\S*[:/]|www\.", re.IGNORECASE)
_LANE_COLUMNS = 48
_MAX_LANES = 25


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
    if overview := overview_of(content, _LANE_COLUMNS):
        blocks += [*_services(overview), *_error_groups(overview)]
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


def _services(overview: Overview) -> list[str]:
    if not overview.lanes:
        return []
    shown, rest = overview.lanes[:_MAX_LANES], overview.lanes[_MAX_LANES:]
    width, during = max(cell_len(row.name) for row in shown) + 1, overview.failure_columns
    first, last = overview.label(0), overview.label(1)
    rows = [" " * width + first + last.rjust(_LANE_COLUMNS - len(first)) + "  errors"]
    if during and overview.failure:
        rows.append(set_cell_size(f"incident {overview.failure.rank}", width + during.start) + "━" * len(during))
    for row in shown:
        errors = f"{row.lane.errors:,}" if row.lane.errors else ""
        bars = "".join(sign for sign, _ in row.lane.cells(in_colour=False))
        rows.append(f"{set_cell_size(row.name, width)}{bars}{errors:>8}  {row.note}".rstrip())
    rows += ["", "▃ lines  ▓ errors  " + "".join(f"{sign} {kind}  " for kind, sign in MARKS.items()) + "┄ silent"]
    blocks = ["## Services", _fenced(rows)]
    blocks += [f"Only {overview.period} is shown."] * overview.is_cropped
    blocks += [f"Not shown: {counted(len(rest), 'calmer service')}."] * bool(rest)
    if overview.chains and overview.failure:
        chains = (f"- {' → '.join(map(_code, each.names))}: {_inline(each.reason)}" for each in overview.chains)
        blocks += [f"### Who blames whom in incident {overview.failure.rank}", "\n".join(chains)]
    return blocks


def _error_groups(overview: Overview) -> list[str]:
    def item(row: ErrorRow) -> str:
        kind, trend = row.kind, sparkline(row.kind.trend).replace(" ", "·")
        facts = [f"{kind.count:,}×", _code(trend), row.when, ", ".join(map(_code, row.services)), _code(row.place)]
        frame = f" at {_code(row.frame)}" if row.frame else ""
        return f"- **{kind.verdict.value}**: {_code(row.text or '…')}{frame} ({' · '.join(filter(None, facts))})"

    blocks = ["## Error groups", "\n".join(map(item, overview.errors))] if overview.errors else []
    return blocks + [f"Not shown: {counted(overview.more_errors, 'more group')}."] * bool(overview.more_errors)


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
