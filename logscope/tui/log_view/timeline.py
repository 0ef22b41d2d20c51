"""Draws the timeline: volume stacked by level, other tracks, and an axis that carries the marks."""

import numpy as np
from numpy.typing import NDArray
from rich.style import Style
from rich.text import Text

from logscope.reports.printable import printable
from logscope.store.query.histogram import BLOCKS, coordinates, sparkline
from logscope.tui.state.extent import extent_of
from logscope.tui.state.timeline_counts import Track, Volume
from logscope.tui.state.view_state import ViewState
from logscope.tui.widgets.axis import joined, ticks
from logscope.tui.widgets.drawing import fit
from logscope.tui.widgets.palette import Palette
from logscope.wording import lasting

LEFT, RIGHT = 1, 11  # the margins; the right one holds the scale and the tracks' names
_SECOND = 1_000_000


def draw_volume(volume: Volume, height: int, palette: Palette) -> list[Text]:
    counts = volume.counts
    if not volume.log.has_time:  # every column holds the same number of records, so draw only errors and warnings
        counts = np.vstack([counts[:2], np.zeros_like(counts[2])])
    tops, peak = _stack(counts, 8 * height), int(counts.sum(axis=0).max(initial=0))
    few, loud = counts * 8 * height < peak, (palette.error, palette.warning)
    lines = []
    for row in reversed(range(height)):
        cells = []
        for column, faint in zip((tops - 8 * row).T.tolist(), few.T.tolist(), strict=True):
            styles = [palette.slivers[kind] if faint[kind] else style for kind, style in enumerate(loud)]
            cells.append(_cell(column, [*styles, palette.volume], palette.colourless))
        lines.append(_joined(cells))
    step = volume.axis.span / volume.axis.width
    unit = lasting(step / _SECOND, digits=1) if volume.log.has_time else f"{max(step, 1):,.0f}"
    for line, label in zip(lines, [f"max {peak:,}", f"per {unit}"] if peak else [], strict=False):
        line.append(f" {label if len(label) < RIGHT else label[4:]}", palette.muted)
    return [*lines, *(_draw_track(track, palette) for track in volume.tracks)]


def draw_axis(volume: Volume, state: ViewState, shown_rows: list[int], day: str, palette: Palette) -> list[Text]:
    """The row of marks, and the row of labels."""
    axis, log = volume.axis, state.log
    cells = [("─", palette.faint)] * axis.width

    def columns(records: list[int]) -> list[int]:
        return list(axis.columns(coordinates(log, log.columns(np.array(records, np.int64)))).tolist())

    def put(ends: list[int], symbol: str, style: Style) -> None:
        for column in range(max(min(ends), 0), min(max(ends) + 1, axis.width)) if ends else ():
            cells[column] = (symbol, style)

    shown = [each for each in state.incidents[:9] if each.severity != "low" or each.rank <= 3 or each is state.incident]
    if chosen := state.incident:
        put(axis.columns(extent_of(chosen, log)).tolist(), "╌", palette.severity[chosen.severity])
    put(columns(list(state.selection or ())), "═", palette.key)
    starts, marks = (
        set(columns(records)) & set(range(axis.width))
        for records in (list(state.snapshot.restarts), [mark.first for mark in state.marks])
    )
    # So many restarts are routine, and would hide the other signs.
    for column in starts if len(starts) <= axis.width // 4 else ():
        cells[column] = ("↻", palette.accent)
    for column in marks:
        cells[column] = ("◆", palette.mark)
    for incident in reversed(shown):
        style = palette.severity[incident.severity] + Style(reverse=True, bold=True)
        put(columns([incident.record]), str(incident.rank), style)
    here = [min(max(column, 0), axis.width - 1) for column in columns(shown_rows)]
    window = range(min(here), max(here) + 1) if here else range(0)
    return [_joined(cells), _joined(_labels(ticks(axis, volume.log, state), window, day, axis.width, palette))]


def _labels(
    labelled: list[tuple[int, str]], window: range, day: str, width: int, palette: Palette
) -> list[tuple[str, Style]]:
    """The row under the axis: tick labels, a pointer to the columns that are on screen, and the day beside it."""
    cells = [(" ", palette.muted)] * width

    def write(column: int, label: str, style: Style) -> None:
        if 0 <= column <= width - len(label):
            cells[column : column + len(label)] = [(letter, style) for letter in label]

    write(window.start, ("▲" if len(window) < 3 else "▔") * len(window), palette.key)
    day_at = window.stop if window.stop + len(day) <= width else window.start - len(day)
    write(day_at, day, palette.key)
    left, right = min(window.start, day_at), max(window.stop, day_at + len(day))
    for column, label in labelled:
        is_inside = window.start + 1 < column and column + len(label) + 1 < window.stop
        if is_inside or not left - len(label) <= column <= right:
            write(column - is_inside, f" {label} " if is_inside else label, palette.muted)
    return cells


def _joined(cells: list[tuple[str, Style]]) -> Text:
    return Text.assemble(" " * LEFT, joined(cells))


def _stack(counts: NDArray[np.int64], eighths: int) -> NDArray[np.int64]:
    """The stacked heights of errors, warnings and the rest, in eighths of a cell. Any count gets at least one."""
    totals = counts.cumsum(axis=0)
    tops: NDArray[np.int64] = np.round(totals * eighths / max(totals.max(initial=0), 1)).astype(np.int64)
    below = np.zeros(counts.shape[1], np.int64)
    for kind in range(3):
        below = tops[kind] = np.maximum(tops[kind], below + (counts[kind] > 0)).clip(0, eighths)
    return tops


def _cell(tops: list[int], styles: list[Style], colourless: bool) -> tuple[str, Style]:
    """One cell of a stacked bar.

    It can show two colours: its most severe layer, and whatever fills most of the rest.
    """
    lowest = next((kind for kind in range(3) if tops[kind] > 0), None)
    if lowest is None:
        return " ", Style()
    if colourless and lowest < 2 and tops[lowest] > 1:
        return "▓▒"[lowest], Style()
    if colourless or tops[lowest] >= min(tops[2], 8):
        return BLOCKS[min(tops[2], 8)], styles[lowest]
    if tops[2] < 6:  # mostly empty, so there is room for one colour only
        return BLOCKS[tops[2]], styles[lowest if 2 * tops[lowest] >= tops[2] else 2]
    above = 1 if 2 * (min(tops[1], 8) - tops[lowest]) >= 8 - tops[lowest] else 2
    return BLOCKS[tops[lowest]], styles[lowest] + Style(bgcolor=styles[above].color)


def _draw_track(track: Track, palette: Palette) -> Text:
    line = Text.assemble(" " * LEFT, (sparkline(track.values, 1 if track.is_score else None), palette.accent))
    if track.is_score:
        line.stylize(palette.faint)
        for column in np.flatnonzero(track.values >= 0.5).tolist():
            line.stylize(palette.error, LEFT + column, LEFT + column + 1)
    return Text.assemble(line, fit(Text(f" {printable(track.name)}", palette.muted), RIGHT))
