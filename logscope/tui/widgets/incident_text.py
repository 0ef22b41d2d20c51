"""An incident's headline, account and reasons, as drawn in both the panel and the incidents page."""

import re
from collections.abc import Sequence

from rich.cells import cell_len
from rich.style import Style
from rich.text import Text

from logscope.analysis.findings import Incident, Reason
from logscope.parsing.templates.causes import split_cause
from logscope.reports.incidents.rows import KEY_LABELS, Row, detail_rows, gist
from logscope.reports.printable import printable
from logscope.store.query.histogram import BLOCKS
from logscope.tui.state.snapshot import Phase
from logscope.tui.state.view_state import ViewState
from logscope.tui.widgets.drawing import abridged, bar, fit, left_and_right, paragraph, truncate_start
from logscope.tui.widgets.palette import Palette
from logscope.wording import lasting

_NAME_WIDTH = 12
_INDENT = 5
_URGENT = (
    KEY_LABELS,
    ("yours", "back"),
    ("suspect", "perhaps", "or"),
    ("impact",),
    ("why", "also"),
    ("effect", "then"),
    ("ignored",),
)
_LEAST_BAR = 0.02  # of the longer bar; a shorter one, or a smaller difference, does not show
_AFTERTHOUGHT = re.compile(r'(?:, then |; |: perhaps )[^"]*$')
_ROWS_BESIDE_CAUSE = 2  # for the suspect and the impact


def draw_no_incidents(state: ViewState, palette: Palette) -> Text:
    if state.snapshot.report is None or state.in_preview:
        return Text("Looking for what went wrong…", palette.muted)
    if not state.snapshot.ids:
        return Text("No records to look at", palette.muted)
    if state.snapshot.report.learning:
        return Text("Nothing looks wrong so far; still learning what is routine", palette.muted)
    return Text("Nothing looks wrong" + (" so far" if state.snapshot.phase is Phase.FOLLOWING else ""), palette.good)


def draw_headline(
    incident: Incident, state: ViewState, width: int, palette: Palette, chosen: bool, *, with_cause: bool = False
) -> Text:
    colour = palette.severity[incident.severity]
    when = state.time_label(incident.record) if incident.record in state.log.ids else "aged out"
    left = Text.assemble(
        (f" {incident.rank} ", colour + Style(reverse=chosen, bold=True)),
        (f" {incident.severity:<6} ", colour),
        (f"{when}  " if state.log.has_time else f"line {incident.line:,}  ", palette.muted),
    )
    title = _headline_within(incident, state, width - left.cell_len, with_cause)
    left.append(title, palette.strong if chosen else palette.soft)
    seconds = (incident.end - incident.start).total_seconds() if incident.start and incident.end else 0
    outcome = "ongoing" if incident.open else {True: "recovered", False: "not recovered", None: ""}[incident.recovered]
    facts = ", ".join(filter(None, [lasting(seconds) if seconds >= 1 else "", outcome]))
    has_room = left.cell_len + len(facts) + 3 <= width
    return left_and_right(left, Text(f"  {facts} " if has_room else "", palette.muted), width)


def _headline_within(incident: Incident, state: ViewState, width: int, with_cause: bool) -> str:
    """What follows the cause is dropped before the cause is cut."""
    title = gist(incident) if with_cause else incident.headline
    opening = incident.account and incident.account.opening
    if cell_len(title) > width and opening and (with_cause or '"' in title):
        title = split_cause(opening.text)[1] or opening.text
    elif cell_len(title) > width:
        title = _AFTERTHOUGHT.sub("", title)
    return _shortened(title, state, width)


def draw_rows(rows: Sequence[Row], state: ViewState, width: int, palette: Palette) -> list[list[Text]]:
    """The lines of each row, in full."""
    label_width, drawn = _label_width(rows), []
    for row in rows:
        label, reference = _label(row.label, label_width, palette), _reference(row, state)
        room = _room(label, width)
        parts = paragraph(row.text, room, _style(row, palette), 0)
        if reference and parts[-1].cell_len + cell_len(reference) + 2 <= room:
            parts[-1].append(f"  {printable(reference)}", palette.muted)
        elif reference:
            parts += paragraph(reference, room, palette.muted, 0)
        drawn.append(_labelled(label, parts))
    return drawn


def draw_rows_within(
    rows: Sequence[Row], state: ViewState, width: int, height: int, palette: Palette
) -> list[tuple[Text, Row]]:
    """The cause is wrapped. The other rows get one line each, the most urgent first, and then what room is left."""
    order = sorted(range(len(rows)), key=lambda place: _urgency(rows, place))
    label_width, drawn = _label_width(rows), dict[int, list[Text]]()
    for place in order:
        row, left = rows[place], height - sum(map(len, drawn.values()))
        if left <= 0:
            break
        label = _label(row.label, label_width, palette)
        most = max(left - _ROWS_BESIDE_CAUSE, min(left, 2)) if row.label in KEY_LABELS and not drawn else 1
        drawn[place] = _labelled(label, _cut(row, state, _room(label, width), most, palette))
    for place, full in sorted(enumerate(draw_rows(rows, state, width, palette)), key=lambda each: order.index(each[0])):
        if place in drawn and sum(map(len, drawn.values())) - len(drawn[place]) + len(full) <= height:
            drawn[place] = full
    return [(line, rows[place]) for place in sorted(drawn) for line in drawn[place]]


def _cut(row: Row, state: ViewState, width: int, most: int, palette: Palette) -> list[Text]:
    """At most so many lines. A quoted line loses its middle, since its root cause comes last."""
    style = _style(row, palette)
    parts = paragraph(row.text, width, style, 0)
    if len(parts) <= most:
        place = f"  {row.at.source}:{row.at.line}" if row.at else ""
        if parts[-1].cell_len + cell_len(place) <= width:
            parts[-1].append(printable(place), palette.muted)
        return parts
    if most > 1:
        return [*parts[: most - 1], fit(Text(truncate_start(printable(row.text), width), style), width)]
    text = (split_cause(row.text)[1] or row.text) if row.is_quote else row.text
    return [fit(Text(_shortened(text, state, width), style), width)]


def draw_reasons(incident: Incident, width: int, palette: Palette) -> list[Text]:
    """Each reason under its detector's name, with bars for the usual and the observed value."""
    rows = detail_rows(incident)
    charts = [Text()] * len(incident.suspects) + [_chart(each, palette, wide=width >= 110) for each in incident.reasons]
    lines = []
    for row, chart in zip(rows, charts, strict=True):
        label = _label(row.label, _label_width(rows), palette)
        parts = paragraph(row.text, width - label.cell_len - chart.cell_len, palette.soft, 0)
        first, *rest = _labelled(label, parts)
        lines += [left_and_right(first, chart, width), *rest]
    return lines


def _urgency(rows: Sequence[Row], place: int) -> tuple[int, int]:
    """The first row of each kind comes before the second of any."""
    kinds = [next((n for n, labels in enumerate(_URGENT) if row.label in labels), len(_URGENT)) for row in rows]
    return kinds[:place].count(kinds[place]) + (kinds[place] == len(_URGENT)), kinds[place]


def _room(label: Text, width: int) -> int:
    return max(width - label.cell_len - 1, 8)


def _labelled(label: Text, parts: Sequence[Text]) -> list[Text]:
    return [label + parts[0], *(Text.assemble(" " * label.cell_len, part) for part in parts[1:])]


def _label_width(rows: Sequence[Row]) -> int:
    return min(max((len(row.label) for row in rows), default=0), _NAME_WIDTH) + 1


def _label(label: str, width: int, palette: Palette) -> Text:
    return Text.assemble(" " * _INDENT, fit(Text(printable(label), palette.muted), width), " ")


def _style(row: Row, palette: Palette) -> Style:
    return palette.plain if row.label in (*KEY_LABELS, "impact") else palette.soft


def _reference(row: Row, state: ViewState) -> str:
    if row.at is None:
        return ""
    when = state.time_label(row.at.record) if row.at.time and row.at.record in state.log.ids else ""
    return " · ".join(filter(None, [f"{row.at.source}:{row.at.line}", when, row.at.note]))


def _shortened(sentence: str, state: ViewState, width: int) -> str:
    """Fits a sentence into `width`. Long paths and source names are shortened before anything else is cut."""
    for word in re.findall(r"[\w./-]{24,}", sentence):
        if len(sentence) > width and word in state.log.streams:
            sentence = sentence.replace(word, truncate_start(word, 14))
        elif len(sentence) > width and word.count("/") > 2:
            sentence = sentence.replace(word, "…/" + word.rstrip("/").rpartition("/")[2])
    return abridged(sentence, width)


def _bar_sizes(reason: Reason) -> tuple[float, float] | None:
    """None where bars would add nothing to the sentence: one of them would be empty, or both as long."""
    usual, seen = abs(reason.expected or 0), abs(reason.seen or 0)
    peak = max(usual, seen)
    return (usual / peak, seen / peak) if peak and _LEAST_BAR <= min(usual, seen) / peak <= 1 - _LEAST_BAR else None


def _chart(reason: Reason, palette: Palette, *, wide: bool) -> Text:
    """Bars for the expected and the observed value, on the same scale."""
    if (sizes := _bar_sizes(reason)) is None:
        return Text()
    usual, seen = sizes
    if wide:
        return Text.assemble(" ", bar(usual, 5, palette.good, palette), " ", bar(seen, 5, palette.error, palette), " ")
    return Text.assemble(
        " ", (BLOCKS[1 + round(6 * usual)], palette.good), (BLOCKS[1 + round(6 * seen)], palette.error), " "
    )


def with_legend(heading: Text, incident: Incident, width: int, palette: Palette) -> Text:
    if not any(map(_bar_sizes, incident.reasons)) or width < 40:
        return heading
    return heading[: width - 13] + Text.assemble((" usual ", palette.good), ("seen", palette.error))
