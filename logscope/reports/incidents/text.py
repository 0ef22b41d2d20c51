"""The report for a terminal. It is styled throughout, and unstyled afterwards where colour is unwanted."""

import re
from collections.abc import Sequence

from click import style, unstyle
from rich.cells import cell_len, chop_cells, set_cell_size

from logscope.reports.incidents.content import Entry, PlacedRow, ReportContent
from logscope.reports.incidents.rows import KEY_LABELS
from logscope.store.query.histogram import count_timeline, sparkline
from logscope.wording import counted

SEVERITY_COLOURS = {"high": "red", "medium": "yellow", "low": "cyan"}
_QUOTE_ROWS, _OTHER_ROWS = 9, 3  # the first holds all that an account quotes of a line, at 80 columns
_MIN_CHART_RECORDS = 100
_INDENT = "    "
_CHART_LABEL = 8


def render(content: ReportContent) -> str:
    width = content.width
    subject, facts = content.subject, " · ".join(content.facts)
    if cell_len(f"{subject} · {facts}") <= width:
        lines = [f"{style(subject, bold=True)} · {facts}"]
    else:
        lines = [*(style(row, bold=True) for row in wrap(subject, width)), facts]
    if rows := chart(content, width):
        lines += ["", *rows]
    is_good = content.is_calm and content.report.records
    lines += ["", *(style(row, bold=True, fg="green" if is_good else None) for row in wrap(content.verdict, width))]
    lines += draw_rows(content.ignored, width, None)
    for entry in content.entries:
        lines += ["", *incident_block(entry, f"{entry.incident.rank}.", width, verbose=content.verbose)]
    if content.dismissed:
        lines += ["", *draw_rows(content.dismissed, width, None)]
    if notes := content.notes:
        lines += ["", style("Notes", bold=True)]
        for note in notes:
            lines += _hanging(_INDENT, f"{note.place}  {note.text or note.lines[0]}", width, 4)
    if content.omitted:
        lines += ["", style(f"{counted(content.omitted, 'more incident')}. --top 0 lists all.", dim=True)]
    styled = "\n".join(lines) + "\n"
    return styled if content.colour else unstyle(styled)


def chart(content: ReportContent, width: int) -> list[str]:
    """Volume and errors, with each incident's rank under where it begins."""
    if len(content.log) < _MIN_CHART_RECORDS:
        return []
    columns = width - _CHART_LABEL
    timeline = count_timeline(content.log, columns)
    if timeline.start == timeline.end:
        return []
    rows = [_chart_row("records", style(sparkline(timeline.total), fg="blue"))]
    if timeline.errors.any():
        rows.append(_chart_row("errors", style(sparkline(timeline.errors).rstrip(), fg="red")))
    ranks = [" "] * columns
    for incident in content.report.incidents[:9]:
        column = timeline.column(incident.record)
        if set(ranks[max(column - 1, 0) : column + 2]) == {" "}:  # 1 beside 2 would read as 12
            ranks[column] = style(str(incident.rank), fg=SEVERITY_COLOURS[incident.severity], bold=True)
    if content.report.incidents:
        rows.append(" " * _CHART_LABEL + "".join(ranks).rstrip())
    first, middle, last = (content.axis_label(timeline, share) for share in (0, 0.5, 1))
    axis = first + middle.center(columns - len(first) - len(last)) + last
    return [*rows, " " * _CHART_LABEL + style(axis, dim=True)]


def _chart_row(label: str, bars: str) -> str:
    return style(label.ljust(_CHART_LABEL), dim=True) + bars


def incident_block(entry: Entry, label: str, width: int, *, verbose: bool = False) -> list[str]:
    incident = entry.incident
    colour, is_minor = SEVERITY_COLOURS[incident.severity], incident.severity == "low"
    lead = f"{label:<3} {incident.severity.upper()}  "
    first, *rest = wrap(incident.headline, width - len(lead), 3)
    lines = [style(lead, fg=colour, bold=True) + style(first, bold=not is_minor)]
    lines += [" " * len(lead) + style(row, bold=not is_minor) for row in rest]
    opening, room = incident.account and incident.account.opening, width - len(_INDENT)
    if not opening or verbose:
        lines += [_INDENT + row for row in _joined([entry.place, *entry.facts], room)]
        gutter = _INDENT + style("│ ", fg=colour)
        lines += [gutter + row for row in wrap(entry.landing.strip(), room - 2, _QUOTE_ROWS)]
    elif is_minor and opening.text in incident.headline and len(entry.rows) == 1:
        reference = _joined([entry.place, *entry.facts, opening.note], room)
        return lines + [_INDENT + style(row, dim=True) for row in reference]
    elif entry.facts:
        lines.append(_INDENT + style(" · ".join(entry.facts), dim=True))
    lines += draw_rows(entry.rows, width, colour)
    if verbose:
        lines += [
            "",
            *draw_rows(entry.details, width, colour),
        ]
    return lines


def draw_rows(rows: Sequence[PlacedRow], width: int, colour: str | None) -> list[str]:
    label_width = max((cell_len(row.label) for row in rows), default=0) + 2
    indent, lines = " " * (len(_INDENT) + label_width), []
    room = width - len(indent)
    for row in rows:
        is_key = row.label in KEY_LABELS
        texts = wrap(row.text, room, _QUOTE_ROWS if row.is_quote else _OTHER_ROWS)
        styled = [style(text, fg=colour) if is_key else text for text in texts]
        reference = [row.place, *(row.facts if row.is_quote else ())] if row.place else []
        if reference and cell_len(f"{texts[-1]}  {' · '.join(reference)}") <= room:
            styled[-1] += "  " + style(" · ".join(reference), dim=True)
        elif reference:
            styled += [style(text, dim=True) for text in _joined([row.place, *row.facts], room)]
        lines.append(_INDENT + style(set_cell_size(row.label, label_width), fg="cyan") + styled[0])
        lines += [indent + text for text in styled[1:]]
    return lines


def _joined(reference: Sequence[str], width: int) -> list[str]:
    """A place and its facts. The place is never broken, so that terminals and editors can open it."""
    rows = [reference[0]]
    for fact in filter(None, reference[1:]):
        if cell_len(joined := f"{rows[-1]} · {fact}") <= width:
            rows[-1] = joined
        else:
            rows += wrap(fact, width, _OTHER_ROWS)
    return rows


def _hanging(indent: str, text: str, width: int, max_rows: int) -> list[str]:
    return [indent + row for row in wrap(text, width - len(indent), max_rows)]


def wrap(text: str, width: int, max_rows: int = 10) -> list[str]:
    """Wraps by terminal cells, which textwrap does not count. Text that is cut ends in an ellipsis."""
    width = max(width, 10)
    rows = [""]
    for word in re.findall(r" *[^ ]+", text):
        if cell_len(rows[-1] + word) <= width:
            rows[-1] += word
        elif cell_len(word) <= width and rows[-1].strip():
            rows.append(word.lstrip())
        else:
            rows[-1:] = chop_cells(rows[-1] + word, width)
    if len(rows) > max_rows:
        rows[max_rows - 1 :] = [clip(f"{rows[max_rows - 1]} …", width)]
    return rows


def clip(text: str, width: int) -> str:
    return text if cell_len(text) <= width else set_cell_size(text, width - 1) + "…"
