"""The panel under the log: the chosen incident with its account, among its neighbours by rank."""

from typing import NamedTuple

from rich.text import Text

from logscope.analysis.findings import Incident
from logscope.reports.incidents.rows import Row, account_rows, routine_rows
from logscope.tui.state.view_state import ViewState
from logscope.tui.widgets.drawing import rule
from logscope.tui.widgets.incident_text import draw_headline, draw_no_incidents, draw_rows_within
from logscope.tui.widgets.palette import Palette

_ROOM_FOR_ACCOUNT = 7  # lines; only a taller panel gives up one for the next incident


class PanelLine(NamedTuple):
    text: Text
    incident: Incident | None = None
    """What a click on it chooses."""
    row: Row | None = None


Panel = list[PanelLine]


def draw_panel(state: ViewState, width: int, height: int, palette: Palette) -> Panel:
    """At most `height` lines."""
    incidents, chosen, report = state.incidents, state.incident, state.snapshot.report
    routine = routine_rows(report.routine if report and not state.in_preview else None)[:1]
    ignored = Text("".join(f"  ignored {row.text}" for row in routine), palette.muted)
    if chosen is None:
        return [PanelLine(rule(draw_no_incidents(state, palette) + ignored, width, palette))]
    index = incidents.index(chosen)
    position = (f" {index + 1} of {len(incidents):,}", palette.muted)
    if is_calm := all(each.severity == "low" for each in incidents):
        title = Text.assemble(("No sign of a failure", palette.good), ("  minor event", palette.muted), position)
    else:
        title = Text.assemble(("Incident", palette.strong), position)
    lines = [PanelLine(rule(title, width, palette))]
    if is_calm:
        lines += [PanelLine(line) for line, _ in draw_rows_within(routine, state, width, 1, palette)]
    room = height - len(lines) - 1
    shows_next = len(incidents) > 1 and room > _ROOM_FOR_ACCOUNT
    told = draw_rows_within(account_rows(chosen), state, width, room - shows_next, palette)
    others = max(room - len(told), 0)
    first = max(min(index - others // 2, len(incidents) - others - 1), 0)
    for incident in incidents[first : first + others + 1]:
        headline = draw_headline(
            incident, state, width - 1, palette, incident is chosen, with_cause=incident is not chosen
        )
        lines.append(PanelLine(Text.assemble(" ", headline), incident))
        lines += [PanelLine(line, incident, row) for line, row in told if incident is chosen]
    return lines[:height]
