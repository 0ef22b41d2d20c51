"""Draws a group's figures over time. It is plain Python: calling numpy would hand the GIL to a running question."""

import math
from dataclasses import dataclass

from rich.style import Style
from rich.text import Text

from logscope.store.query.breakdown import Breakdown, Group
from logscope.store.query.histogram import BLOCKS
from logscope.tui.questions.scopes import time_text
from logscope.tui.questions.units import rate_unit, with_unit
from logscope.tui.state.view_state import ViewState
from logscope.tui.widgets.drawing import left_and_right
from logscope.tui.widgets.palette import Palette
from logscope.wording import amount

_LABEL_WIDTH = 11
_LEAST_FOR_MIDDLE = 40  # cells in an axis that also names its middle


@dataclass(frozen=True)
class Charts:
    answer: Breakdown
    has_time: bool
    period: tuple[str, int]
    """That of rates."""
    peaks: dict[str, float]
    """Each figure's highest step in any group."""

    @classmethod
    def of(cls, answer: Breakdown, has_time: bool) -> "Charts":
        busiest = max((float(group.over_time["count"].sum()) for group in answer.groups), default=0)
        charts = cls(answer, has_time, rate_unit(busiest * 1e6 / answer.span), {})
        for figure in answer.groups[0].over_time if answer.groups else ():
            charts.peaks[figure] = max(peak(charts.series(group, figure)) for group in answer.groups)
        return charts

    def rate(self, group: Group) -> float | None:
        """None unless most of its records have a time."""
        placed = sum(group.over_time["count"].tolist())
        is_known = self.has_time and 2 * placed > group.figures["count"]
        return placed * 1e6 * self.period[1] / self.answer.span if is_known else None

    def series(self, group: Group, figure: str) -> list[float]:
        """A value or NaN for each step. Counts become rates, so that a short last step shows no false drop."""
        values: list[float] = group.over_time[figure].tolist()
        if figure not in ("count", "errors"):
            return values
        axis = self.answer.axis
        step = axis.span / axis.width
        covered = [step] * (axis.width - 1) + [max(self.answer.span - step * (axis.width - 1), step / 2)]
        scale = 1e6 * self.period[1] if self.has_time else step
        return [value * scale / length or math.nan for value, length in zip(values, covered, strict=True)]

    def label(self, value: float, figure: str) -> str:
        if figure in ("count", "errors"):
            return f"{amount(value)}/{self.period[0]}" if self.has_time else amount(value)
        return with_unit(value, self.answer.question.measure.unit if self.answer.question.measure else None)

    def draw(self, group: Group, heights: dict[str, int], width: int, state: ViewState, palette: Palette) -> list[Text]:
        """A chart of each figure, so many rows high, over one axis. Errors are the red part of the count's."""
        room, lines = max(width - _LABEL_WIDTH - 2, 1), []
        for figure, height in heights.items():
            values = self.series(group, figure)
            errors = self.series(group, "errors") if figure == "count" else None
            most, name = peak(values), "rate" if figure == "count" and self.has_time else figure
            labels = [(self.label(most, figure) if most else "", palette.soft), (name, palette.muted)]
            rows = bars(values, most, room, height, figure_style(figure, palette), palette, errors)
            for (label, style), row in zip([*labels, *[("", palette.muted)] * height], rows, strict=False):
                lines.append(Text.assemble((label.rjust(_LABEL_WIDTH) + " ", style), row))
        return [*lines, Text.assemble(" " * (_LABEL_WIDTH + 1), self.draw_axis(room, state, palette))]

    def draw_axis(self, width: int, state: ViewState, palette: Palette) -> Text:
        axis = self.answer.axis
        places = (axis.start, axis.start + axis.span // 2, axis.start + self.answer.span - 1)
        start, middle, end = (time_text(state, each) for each in places) if self.has_time else ("first", "", "last")
        left = start + middle.center(width - 2 * len(start)) * (width >= _LEAST_FOR_MIDDLE)
        return left_and_right(Text(left.rstrip(), palette.muted), Text(end, palette.muted), width)


def figure_style(figure: str, palette: Palette) -> Style:
    return {"count": palette.volume, "errors": palette.error}.get(figure, palette.accent)


def peak(values: list[float]) -> float:
    return max((each for each in values if each > 0), default=0)


def bars(
    values: list[float],
    most: float,
    width: int,
    height: int,
    style: Style,
    palette: Palette,
    errors: list[float] | None = None,
) -> list[Text]:
    """The rows of a bar chart, from the top. Any value is visible, and a dot stands where there is none."""
    eighths = [
        None if math.isnan(each) else max(math.ceil(8 * height * min(each / (most or 1), 1)), 1)
        for each in _stretched(values, width)
    ]
    failed = [each / (most or 1) * 8 * height for each in _stretched(errors, width)] if errors else [math.nan] * width
    rows = []
    for floor in range(8 * height - 8, -1, -8):
        row, run, run_style = Text(), "", style
        for top, red in zip(eighths, failed, strict=True):
            filled = 0 if top is None else min(max(top - floor, 0), 8)
            cell = "·" if top is None and not floor else BLOCKS[filled]
            cell_style = palette.faint if not filled else palette.error if red - floor >= filled / 2 - 0.5 else style
            if cell_style is not run_style:
                row.append(run, run_style)
                run, run_style = "", cell_style
            run += cell
        rows.append(row.append(run, run_style))
    return rows


def _stretched(values: list[float], width: int) -> list[float]:
    """One for each cell. A cell that holds several steps shows the highest."""
    cells = []
    for cell in range(width):
        first = cell * len(values) // width
        held = values[first : max((cell + 1) * len(values) // width, first + 1)]
        cells.append(max((each for each in held if not math.isnan(each)), default=math.nan))
    return cells
