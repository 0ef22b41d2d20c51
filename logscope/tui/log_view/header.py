"""The bars above the log: the sources and their state, the filters, and the selection."""

import re

from rich.style import Style
from rich.text import Text

from logscope.reports.printable import printable
from logscope.store.query.filters import Filter
from logscope.tui.state.snapshot import Phase
from logscope.tui.state.view_state import ViewState
from logscope.tui.widgets.drawing import bar, left_and_right, shaded, truncate_start
from logscope.tui.widgets.palette import Palette
from logscope.wording import counted


def draw_header(state: ViewState, width: int, palette: Palette) -> Text:
    log, snapshot = state.log, state.snapshot
    right = Text()
    if log.aged_out:
        right.append(f"  {log.aged_out:,} aged out", palette.warning)
    if snapshot.notices:
        right.append("  !", palette.key).append(f" {counted(len(snapshot.notices), 'notice')}", palette.warning)
    right.append("  ").append(_draw_phase(state, palette)).append(" ")
    zone = f"  {state.display.zone}" if log.has_time else ""
    count = "" if state.in_preview else f"  {counted(len(snapshot.ids), 'record')}"
    names, sources = printable(" ".join(log.streams)), counted(len(log.streams), "source")
    # Use the longest wording that fits. The zone is always shown, because the times on screen depend on it.
    choices = [(names, count + _span(state)), (names, count)]
    if len(log.streams) > 1:
        choices[1:] = [(sources, count + _span(state)), (sources, count)]
    room = width - right.cell_len - len(zone) - 1
    title, facts = next(
        (each for each in choices if len("".join(each)) <= room), (truncate_start(choices[-1][0], room), "")
    )
    left = Text.assemble(" ", (title or "logscope", palette.strong), (facts + zone, palette.muted))
    return shaded(left_and_right(left, right, width), palette.bar, width)


def draw_filter_and_selection_bars(state: ViewState, width: int, palette: Palette, *, filtering: bool) -> list[Text]:
    """A line for the filters and one for the selection, where there are any."""
    lines = []
    if state.filters:
        style = palette.accent if state.filters_on else palette.muted + Style(strike=True)
        left = Text()
        for each in state.filters:
            left.append(" & ", palette.key).append(_describe(each, state), style)
        if state.context:
            left.append(f"  ±{state.context}", palette.muted)
        shown = len(state.visible)
        counts = f"{shown:,} shown, {max(len(state.snapshot.ids) - shown, 0):,} hidden" if state.filters_on else "off"
        counts = "filtering…" if filtering else counts
        switch = " all " if state.filters_on else " on "
        right = Text.assemble((f"  {counts}  ", palette.soft), ("^f", palette.key), (switch, palette.muted))
        lines.append(left_and_right(left, right, width))
    if positions := state.selected_positions():
        when = state.range_label(int(state.visible.ids[positions[0]]), int(state.visible.ids[positions[-1]]))
        lines.append(Text.assemble((" ┃ ", palette.key), f"{len(positions):,} selected", (f"  {when}", palette.muted)))
    return [shaded(line, palette.bar, width) for line in lines]


def _describe(each: Filter, state: ViewState) -> str:
    """A filter as shown in the bar. A template is named by its first words, not by its number."""
    template = re.fullmatch(r"template!?=(\d+)(?::\w+)?", each.text)
    if template and int(template[1]) < len(state.log.templates):
        text = state.log.templates.text(int(template[1]))
        return printable(f"{'not' if each.negated else 'only'} “{text[:24]}{'…' * (len(text) > 24)}”")
    if len(state.filters) > 1 and re.search(r"\bor\b|\|\|", each.text, re.IGNORECASE):
        return printable(f"({each.text})")  # or the & between filters would seem to bind tighter
    return printable(each.text)


def _span(state: ViewState) -> str:
    ids = state.snapshot.ids
    if not state.log.has_time or not ids or state.in_preview:
        return ""
    start, end = (state.local_time(state.time_of(record)) for record in (ids[0], ids[-1]))
    if start.year != end.year:
        return f"  {start:%Y-%m-%d} – {end:%Y-%m-%d}"
    until = f"–{end:{'%H:%M' if start.date() == end.date() else '%m-%d %H:%M'}}"
    return f"  {start:%Y-%m-%d %H:%M}{until.removesuffix(f'–{start:%H:%M}')}"


def _draw_phase(state: ViewState, palette: Palette) -> Text:
    snapshot, live = state.snapshot, state.live
    if snapshot.fetching:
        return Text(snapshot.fetching, palette.accent)
    if snapshot.phase is Phase.LOADING:
        label, share = "loading history" if live and snapshot.is_preview else "loading", snapshot.progress
        progress = [" ", bar(share, 8, palette.accent, palette), f"{share:4.0%}"] if share else ["…"]
        return Text.assemble(label, *progress, style=palette.accent)
    if snapshot.phase is Phase.DONE:
        return Text("■ end of input" if live else "", palette.muted)
    if not live:
        return Text("analysing…", palette.accent)
    if state.following:
        is_learning = snapshot.report and snapshot.report.learning and snapshot.ids
        return Text.assemble(("learning  " if is_learning else "", palette.muted), ("● following", palette.good))
    new = f", {snapshot.ids.stop - state.paused_at:,} new" if snapshot.ids.stop > state.paused_at else ""
    return Text.assemble((f"‖ paused{new} ", palette.warning), ("F", palette.key), (" resumes", palette.muted))
