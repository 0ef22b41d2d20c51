"""Draws the timeline: volume stacked by level, other tracks, and an axis that carries the marks."""

from itertools import groupby

import numpy as np
from numpy.typing import NDArray
from rich.style import Style
from rich.text import Text

from logscope.reports.plain import printable
from logscope.tui.desk import Desk
from logscope.tui.drawing import BLOCKS, duration, fit, sparkline
from logscope.tui.palette import Palette
from logscope.tui.volume import Track, Volume, coordinates

LEFT, RIGHT = 1, 11  # the margins; the right one holds the scale and the tracks' names
_SECOND = 1_000_000
_TICK_SECONDS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400)


def draw_volume(volume: Volume, height: int, palette: Palette) -> list[Text]:
    counts = volume.counts
    if not volume.log.has_time:  # every column holds as many records, so only the trouble has a shape
        counts = np.vstack([counts[:2], np.zeros_like(counts[2])])
    tops, peak = _stack(counts, 8 * height), int(counts.sum(axis=0).max(initial=0))
    few, loud = counts * 8 * height < peak, (palette.error, palette.warning)
    lines = []
    for row in reversed(range(height)):
        cells = []
        for column, faint in zip((tops - 8 * row).T.tolist(), few.T.tolist(), strict=True):
            styles = [palette.traces[kind] if faint[kind] else style for kind, style in enumerate(loud)]
            cells.append(_cell(column, [*styles, palette.volume], palette.colourless))
        lines.append(_joined(cells))
    step = volume.axis.span / volume.axis.width
    unit = duration(step / _SECOND) if volume.log.has_time else f"{max(step, 1):,.0f}"
    for line, label in zip(lines, [f"max {peak:,}", f"per {unit}"] if peak else [], strict=False):
        line.append(f" {label if len(label) < RIGHT else label[4:]}", palette.muted)
    return [*lines, *(_draw_track(track, palette) for track in volume.tracks)]


def draw_axis(volume: Volume, desk: Desk, in_sight: list[int], palette: Palette) -> list[Text]:
    """The row of marks, and the row of labels."""
    axis, log = volume.axis, volume.log
    cells = [("─", palette.faint)] * axis.width

    def columns(records: list[int]) -> list[int]:
        return list(axis.columns(coordinates(log, log.columns(np.array(records, np.int64)))).tolist())

    def put(records: list[int], symbol: str, style: Style) -> None:
        ends = columns(records)
        for column in range(max(min(ends), 0), min(max(ends) + 1, axis.width)) if ends else ():
            cells[column] = (symbol, style)

    shown = [each for each in desk.incidents[:9] if each.severity != "low" or each.rank <= 3 or each is desk.incident]
    if chosen := desk.incident:
        put([chosen.first_record, chosen.last_record], "╌", palette.severity[chosen.severity])
    put(list(desk.selection or ()), "═", palette.key)
    for symbol, style, records in (
        ("↻", palette.accent, list(desk.snapshot.markers)),
        ("◆", palette.mark, [mark.first for mark in desk.marks]),
    ):
        for column in set(columns(records)) & set(range(axis.width)):
            cells[column] = (symbol, style)
    for incident in reversed(shown):
        put([incident.record], str(incident.rank), palette.severity[incident.severity] + Style(reverse=True, bold=True))

    here = [min(max(column, 0), axis.width - 1) for column in columns(in_sight)]
    window = range(min(here), max(here) + 1) if here else range(0)
    labels = [(" ", palette.muted)] * axis.width
    for column, label in _ticks(volume, desk):
        if column + len(label) <= axis.width and not (window.start - len(label) <= column <= window.stop):
            labels[column : column + len(label)] = [(letter, palette.muted) for letter in label]
    for column in window:
        labels[column] = ("▲" if len(window) < 3 else "▔", palette.key)
    return [_joined(cells), _joined(labels)]


def _joined(cells: list[tuple[str, Style]]) -> Text:
    runs = groupby(cells, key=lambda cell: cell[1])
    return Text.assemble(" " * LEFT, *(("".join(symbol for symbol, _ in run), style) for style, run in runs))


def _stack(counts: NDArray[np.int64], eighths: int) -> NDArray[np.int64]:
    """The tops of errors, warnings and the rest. One error among thousands of records still gets an eighth."""
    totals = counts.cumsum(axis=0)
    tops: NDArray[np.int64] = np.round(totals * eighths / max(totals.max(initial=0), 1)).astype(np.int64)
    below = np.zeros(counts.shape[1], np.int64)
    for kind in range(3):
        below = tops[kind] = np.maximum(tops[kind], below + (counts[kind] > 0)).clip(0, eighths)
    return tops


def _cell(tops: list[int], styles: list[Style], colourless: bool) -> tuple[str, Style]:
    """A cell has two colours: the gravest layer in it, over whatever fills the rest."""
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


def _ticks(volume: Volume, desk: Desk) -> list[tuple[int, str]]:
    axis, log = volume.axis, volume.log
    least = axis.span * 14 / axis.width
    if not log.has_time:
        step = next(size * 10**power for power in range(12) for size in (1, 2, 5) if size * 10**power >= least)
        lines, rows = log.columns(log.ids).line, np.arange(step, axis.start + axis.span, step) - log.ids.start
        if len(log.sources) == 1 and len(lines):  # round line numbers
            rows = lines.searchsorted(np.arange(step, lines[-1], step, dtype=lines.dtype))
        rows = rows[(rows >= max(axis.start - log.ids.start, 0)) & (rows < len(lines))]
        return [(int(axis.columns(row + log.ids.start)), f"{lines[row]:,}") for row in rows]
    days = int(least / _SECOND // 86400 + 1)
    seconds = next((each for each in _TICK_SECONDS if each * _SECOND >= least), days * 86400)
    shape = "%H:%M:%S" if seconds < 60 else "%H:%M" if seconds < 86400 else "%b %d" if days < 60 else "%b %Y"
    offset = desk.moment(axis.start).utcoffset()
    step = seconds * _SECOND
    first = axis.start + -(axis.start + int(offset.total_seconds() if offset else 0) * _SECOND) % step
    moments = [(x, desk.moment(x)) for x in range(first, axis.start + axis.span, step)]
    return [
        (int(axis.columns(x)), moment.strftime("%b %d" if shape == "%H:%M" and f"{moment:%H%M}" == "0000" else shape))
        for x, moment in moments
    ]
