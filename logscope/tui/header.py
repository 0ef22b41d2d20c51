"""The bars above the log: what is open and in what state, and what is narrowing the view."""

from rich.style import Style
from rich.text import Text

from logscope.analysis.wording import counted
from logscope.reports.plain import printable
from logscope.store.filters import Filter
from logscope.tui.desk import Desk
from logscope.tui.drawing import bar, ending, shaded, spread
from logscope.tui.engine import Phase
from logscope.tui.palette import Palette


def draw_header(desk: Desk, width: int, palette: Palette, *, live: bool) -> Text:
    log, snapshot = desk.log, desk.snapshot
    right = Text()
    if log.aged_out:
        right.append(f"  {log.aged_out:,} aged out", palette.warning)
    if snapshot.notices:
        right.append("  !", palette.key).append(f" {counted(len(snapshot.notices), 'notice')}", palette.warning)
    right.append("  ").append(_state(desk, palette, live)).append(" ")
    zone = f"  {desk.look.zone}" if log.has_time else ""
    count = "" if desk.in_preview else f"  {counted(len(snapshot.ids), 'record')}"
    names, sources = printable(" ".join(log.streams)), counted(len(log.streams), "source")
    # The first wording that fits. The zone always stays, since no time on screen means anything without it.
    choices = [(names, count + _span(desk)), (names, count)]
    if len(log.streams) > 1:
        choices[1:] = [(sources, count + _span(desk)), (sources, count)]
    room = width - right.cell_len - len(zone) - 1
    title, facts = next((each for each in choices if len("".join(each)) <= room), (ending(choices[-1][0], room), ""))
    left = Text.assemble(" ", (title or "logscope", palette.strong), (facts + zone, palette.muted))
    return shaded(spread(left, right, width), palette.bar, width)


def draw_narrowing(desk: Desk, width: int, palette: Palette, *, filtering: bool) -> list[Text]:
    """A line for the filters and one for the selection, where there are any."""
    lines = []
    if desk.filters:
        style = palette.accent if desk.filters_on else palette.muted + Style(strike=True)
        left = Text()
        for each in desk.filters:
            left.append(" & ", palette.key).append(_describe(each, desk), style)
        if desk.context:
            left.append(f"  ±{desk.context}", palette.muted)
        shown = len(desk.listing)
        counts = f"{shown:,} shown, {max(len(desk.snapshot.ids) - shown, 0):,} hidden" if desk.filters_on else "off"
        counts = "filtering…" if filtering else counts
        switch = " all " if desk.filters_on else " on "
        right = Text.assemble((f"  {counts}  ", palette.soft), ("^f", palette.key), (switch, palette.muted))
        lines.append(spread(left, right, width))
    if positions := desk.selected_positions():
        when = desk.between(int(desk.listing.ids[positions[0]]), int(desk.listing.ids[positions[-1]]))
        lines.append(Text.assemble((" ┃ ", palette.key), f"{len(positions):,} selected", (f"  {when}", palette.muted)))
    return [shaded(line, palette.bar, width) for line in lines]


def _describe(each: Filter, desk: Desk) -> str:
    """A template's number means nothing to a reader, so show how it starts."""
    name, _, number = each.text.partition(":")[0].partition("=")
    if name in ("template", "template!") and number.isdecimal() and int(number) < len(desk.log.templates):
        text = desk.log.templates.text(int(number))
        return printable(f"{'not' if each.negated else 'only'} “{text[:24]}{'…' * (len(text) > 24)}”")
    return printable(each.text)


def _span(desk: Desk) -> str:
    ids = desk.snapshot.ids
    if not desk.log.has_time or not ids or desk.in_preview:
        return ""
    start, end = (desk.moment(desk.time_of(record)) for record in (ids[0], ids[-1]))
    if start.year != end.year:
        return f"  {start:%Y-%m-%d} – {end:%Y-%m-%d}"
    until = f"–{end:{'%H:%M' if start.date() == end.date() else '%m-%d %H:%M'}}"
    return f"  {start:%Y-%m-%d %H:%M}{until.removesuffix(f'–{start:%H:%M}')}"


def _state(desk: Desk, palette: Palette, live: bool) -> Text:
    snapshot = desk.snapshot
    if snapshot.phase is Phase.LOADING:
        label, share = "loading history" if live and snapshot.is_preview else "loading", snapshot.progress
        progress = [" ", bar(share, 8, palette.accent, palette), f"{share:4.0%}"] if share else ["…"]
        return Text.assemble(label, *progress, style=palette.accent)
    if snapshot.phase is Phase.DONE:
        return Text("■ end of input" if live else "", palette.muted)
    if not live:
        return Text("analysing…", palette.accent)
    if desk.following:
        return Text("● following", palette.good)
    new = f", {snapshot.ids.stop - desk.seen:,} new" if snapshot.ids.stop > desk.seen else ""
    return Text.assemble((f"‖ paused{new} ", palette.warning), ("F", palette.key), (" resumes", palette.muted))
