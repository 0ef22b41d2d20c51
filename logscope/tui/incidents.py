"""Incidents on screen: the panel under the log, and the page that has all there is to say about each."""

import re
from typing import TYPE_CHECKING

from rich.style import Style
from rich.text import Text

from logscope.analysis.findings import Incident, Reason
from logscope.analysis.wording import counted
from logscope.reports.plain import printable
from logscope.tui.desk import Desk
from logscope.tui.drawing import BLOCKS, abridged, bar, duration, ending, fit, paragraph, rule, spread
from logscope.tui.engine import Phase
from logscope.tui.entries import clipped
from logscope.tui.list_page import ListPage
from logscope.tui.palette import Palette

if TYPE_CHECKING:
    from logscope.tui.app import Investigator

_NAME_WIDTH = 12
_INDENT = 5

Panel = list[tuple[Text, Incident | None]]
"""Lines, each with the incident that a click on it chooses."""


def draw_panel(desk: Desk, width: int, height: int, palette: Palette) -> Panel:
    """At most `height` lines."""
    incidents, chosen = desk.incidents, desk.incident
    if chosen is None:
        return [(rule(_verdict(desk, palette), width, palette), None)]
    index = incidents.index(chosen)
    title = Text.assemble(("Incident", palette.strong), (f" {index + 1} of {len(incidents):,}", palette.muted))
    if all(each.severity == "low" for each in incidents):
        title.append("  nothing serious", palette.good)
    room = height - 2
    reasons = _reasons(chosen, desk, width, palette, wrap=True)
    if len(reasons) > room - min(len(incidents) - 1, 1):
        reasons = _reasons(chosen, desk, width, palette, wrap=False)[: max(room - (len(incidents) > 1 and room > 3), 0)]
    others = max(room - len(reasons), 0)
    first = max(min(index - others // 2, len(incidents) - others - 1), 0)
    lines: Panel = [(_with_legend(rule(title, width, palette), chosen, width, palette), None)]
    for incident in incidents[first : first + others + 1]:
        lines.append((Text.assemble(" ", _headline(incident, desk, width - 1, palette, incident is chosen)), incident))
        lines += [(line, incident) for line in reasons if incident is chosen]
    return lines[:height]


class IncidentsPage(ListPage):
    HINTS = (("enter", "go there"), ("J K", "scroll below"), ("x", "mark as expected"), ("q", "back"))

    def __init__(self, viewer: "Investigator") -> None:
        super().__init__(viewer)
        self.index = self.desk.incidents.index(self.desk.incident) if self.desk.incident else 0
        self._scrolled = (self.index, 0)
        self.bind("i", self.close)
        self.bind("J", lambda: self._scroll_more(3))
        self.bind("K", lambda: self._scroll_more(-3))
        self.bind_row("x", lambda: viewer.main.triage.toggle_expected(self.desk.incidents[self.index].record))

    def count(self) -> int:
        return len(self.desk.incidents)

    def choose(self) -> None:
        self.close()
        self.viewer.main.triage.visit(self.desk.incidents[self.index])

    def draw_title(self) -> Text:
        if not self.count():
            return _verdict(self.desk, self.palette)
        return Text(counted(self.count(), "incident"), self.palette.strong)

    def draw_row(self, index: int, width: int) -> Text:
        return _headline(self.desk.incidents[index], self.desk, width, self.palette, index == self.index)

    def draw_more(self, width: int, height: int) -> list[Text]:
        incident, palette = self.desk.incidents[self.index], self.palette
        place = self.section(printable(f"{incident.source}:{incident.line}"), width)
        lines = [_with_legend(place, incident, width, palette)]
        lines += [
            *paragraph(incident.title, width, palette.strong),
            *_reasons(incident, self.desk, width, palette, wrap=True),
        ]
        if incident.evidence:
            lines += [Text(), self.section("Evidence", width)]
            lines += [Text(" " + clipped(text.partition("\n")[0]), palette.soft) for text in incident.evidence]
        room = height - 1 - min(self.count(), max(height // 4, 2))
        top = min(self._scrolled[1], max(len(lines) - room, 0)) if self._scrolled[0] == self.index else 0
        self._scrolled = (self.index, top)
        shown = [lines[0], *lines[top + 1 :]]
        if len(shown) > room:
            shown[room - 1 :] = [Text(f" … {len(shown) - room + 1} more lines (J)", palette.muted)]
        return [*shown, *[Text()] * room][:room]

    def _scroll_more(self, lines: int) -> None:
        self._scrolled = (self.index, max(self._scrolled[1] + lines, 0))


def _verdict(desk: Desk, palette: Palette) -> Text:
    if desk.snapshot.report is None or desk.in_preview:
        return Text("Looking for what went wrong…", palette.muted)
    if not desk.snapshot.ids:
        return Text("No records to look at", palette.muted)
    return Text("Nothing looks wrong" + (" so far" if desk.snapshot.phase is Phase.FOLLOWING else ""), palette.good)


def _headline(incident: Incident, desk: Desk, width: int, palette: Palette, chosen: bool) -> Text:
    colour = palette.severity[incident.severity]
    when = desk.when(incident.record) if incident.record in desk.log.ids else "aged out"
    left = Text.assemble(
        (f" {incident.rank} ", colour + Style(reverse=chosen, bold=True)),
        (f" {incident.severity:<6} ", colour),
        (f"{when}  " if desk.log.has_time else f"line {incident.line:,}  ", palette.muted),
    )
    left.append(_briefly(incident.title, desk, width - left.cell_len), palette.strong if chosen else palette.soft)
    seconds = (incident.end - incident.start).total_seconds() if incident.start and incident.end else 0
    outcome = "ongoing" if incident.open else {True: "recovered", False: "not recovered", None: ""}[incident.recovered]
    facts = ", ".join(filter(None, [duration(seconds) if seconds >= 1 else "", outcome]))
    has_room = left.cell_len + len(facts) + 3 <= width
    return spread(left, Text(f"  {facts} " if has_room else "", palette.muted), width)


def _reasons(incident: Incident, desk: Desk, width: int, palette: Palette, *, wrap: bool) -> list[Text]:
    context = [Reason("just before", incident.context)] if incident.context else []
    reasons = [*incident.reasons[:2], *context, *incident.reasons[2:]]
    name_width = min(max((len(reason.detector) for reason in reasons), default=0), _NAME_WIDTH) + 1
    lines = []
    for reason in reasons:
        chart = _chart(reason, palette, roomy=width >= 110)
        lead = Text.assemble(" " * _INDENT, fit(Text(printable(reason.detector), palette.muted), name_width), " ")
        room = width - lead.cell_len - chart.cell_len
        if wrap:
            parts = paragraph(reason.text, room, palette.soft, 0)
        else:
            parts = [Text(_briefly(reason.text, desk, room), palette.soft)]
        lines.append(spread(lead + parts[0], chart, width))
        lines += [Text.assemble(" " * lead.cell_len, part) for part in parts[1:]]
    return lines


def _briefly(sentence: str, desk: Desk, width: int) -> str:
    """Where room is short, long paths and source names lose their starts before anything else is cut."""
    for word in re.findall(r"[\w./-]{24,}", sentence):
        if len(sentence) > width and word in desk.log.streams:
            sentence = sentence.replace(word, ending(word, 14))
        elif len(sentence) > width and word.count("/") > 2:
            sentence = sentence.replace(word, "…/" + word.rstrip("/").rpartition("/")[2])
    return abridged(sentence, width)


def _chart(reason: Reason, palette: Palette, *, roomy: bool) -> Text:
    """Expected against seen, to one scale."""
    if reason.expected is None or reason.seen is None:
        return Text()
    peak = max(abs(reason.expected), abs(reason.seen)) or 1
    usual, seen = abs(reason.expected) / peak, abs(reason.seen) / peak
    if roomy:
        return Text.assemble(" ", bar(usual, 5, palette.good, palette), " ", bar(seen, 5, palette.error, palette), " ")
    return Text.assemble(
        " ", (BLOCKS[1 + round(6 * usual)], palette.good), (BLOCKS[1 + round(6 * seen)], palette.error), " "
    )


def _with_legend(heading: Text, incident: Incident, width: int, palette: Palette) -> Text:
    if all(reason.expected is None or reason.seen is None for reason in incident.reasons) or width < 40:
        return heading
    return heading[: width - 13] + Text.assemble((" usual ", palette.good), ("seen", palette.error))
