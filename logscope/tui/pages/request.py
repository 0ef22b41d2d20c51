"""The page for one request: its path across services, with the time between lines, beside a typical good one."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from rich.cells import cell_len
from rich.text import Text

from logscope.analysis.overview.request_path import Comparison, Path, Row, Step
from logscope.errors import LogscopeError
from logscope.parsing.base.levels import Level
from logscope.reports.printable import printable
from logscope.tui.pages.surveying import within_rows
from logscope.tui.widgets.drawing import fit, short_names
from logscope.tui.widgets.list_page import ListPage
from logscope.tui.widgets.page import Viewer
from logscope.wording import counted, lasting

_GAP_WIDTH = 8
_DETAIL_ROWS = 4
_LONG_NAME = 14


@dataclass(frozen=True)
class RequestCommands:
    """The log under this page is filtered to the request."""

    point_at: Callable[[int], None]
    follow: Callable[[str], None]
    follow_next_id: Callable[[], None]
    undo_filter: Callable[[], None]


class RequestPage(ListPage):
    HINTS = (("enter", "go there"), ("n", "next odd line"), ("*", "next id"), ("q", "its lines"), ("bksp", "undo"))

    def __init__(self, viewer: Viewer, commands: RequestCommands, comparison: Comparison, record: int | None) -> None:
        super().__init__(viewer)
        self._commands, self._comparison, self._rows = commands, comparison, comparison.rows
        self.index = next((index for index, row in enumerate(self._rows) if row.own and row.own.record == record), 0)
        services = list(dict.fromkeys(row.step.service for row in self._rows))
        self._names = dict(zip(services, _shortened(services), strict=True))
        self._longest_name = max(map(cell_len, self._names.values()))
        self.bind("n", partial(self._seek_difference, 1))
        self.bind("N", partial(self._seek_difference, -1))
        self.bind("*", partial(self._close_and, commands.follow_next_id))
        self.bind("backspace", partial(self._close_and, commands.undo_filter))

    def count(self) -> int:
        return len(self._rows)

    def choose(self) -> None:
        row, typical = self._rows[self.index], self._comparison.typical
        if row.step.record not in self.state.log.ids:
            raise LogscopeError("That record has aged out of the log.")
        self.close()
        if row.own:
            self._commands.point_at(row.own.record)
        elif typical:
            self._commands.follow(typical.id)

    def draw_title(self) -> Text:
        path, palette = self._comparison.path, self.palette
        facts = f"  {counted(len(path.steps), 'line')} in {counted(len(path.services), 'service')}"
        return Text.assemble((f"Request {printable(path.id)}", palette.strong), (facts, palette.muted))

    def draw_headings(self, width: int) -> list[Text]:
        comparison, palette = self._comparison, self.palette
        lines = [self._draw_path("this", comparison.path, width)]
        if comparison.typical:
            lines.append(self._draw_path("typical", comparison.typical, width))
        else:
            lines.append(Text(f" {'typical':<8}no good request nearby is like it", palette.muted))
        gaps = "".join(f"{name:>{_GAP_WIDTH}}" for name in ("this", "typical")[: 1 + bool(comparison.typical)])
        headings = f" {gaps}  {'service':<{self._name_width(width)}} line"
        return [*lines, self.section("Time since the line before", width), Text(headings, palette.muted)]

    def draw_row(self, index: int, width: int) -> Text:
        row, palette = self._rows[index], self.palette
        step, is_slow = row.step, self._comparison.is_slow(row)
        line = Text.assemble((self._gap(row.own), palette.match if is_slow else palette.plain))
        if is_slow:  # only the figure is marked, and not the space before it
            line = Text.assemble(line.plain.removesuffix(figure := line.plain.lstrip()), (figure, palette.match))
        if self._comparison.typical:
            line.append(self._gap(row.usual), palette.muted)
        services = self._comparison.path.services
        style = palette.source(services.index(step.service)) if row.own else palette.muted
        line.append("  ").append(fit(Text(self._names[step.service], style), self._name_width(width + 1))).append(" ")
        if row.own is None:
            return line.append("missing: ", palette.warning).append(printable(step.gist), palette.muted)
        return line.append(printable(step.gist), palette.level(step.level))

    def draw_details(self, width: int, height: int) -> list[Text]:
        row, palette, typical = self._rows[self.index], self.palette, self._comparison.typical
        if height < 16:
            return []
        rows = min(max(height - 7 - self.count(), _DETAIL_ROWS), 2 * _DETAIL_ROWS)
        usual = []
        if row.own and row.usual and row.own.gist != row.usual.gist:
            usual = within_rows(Text(f"typical: {printable(row.usual.gist)}", palette.muted), width, rows // 3)
        said = within_rows(Text(printable(row.step.text), palette.level(row.step.level)), width, rows - len(usual))
        lines = [*said, *usual, *[Text()] * rows][:rows]
        if typical:
            lines.append(Text(f" The typical one is {printable(typical.id)}, {self._say_typical()}", palette.muted))
        return [self.section(self._place(row), width), *lines]

    def _say_typical(self) -> str:
        alike = self._comparison.alike
        return f"the median of {alike:,} alike." if alike > 1 else "the most alike."

    def _name_width(self, width: int) -> int:
        return max(min(self._longest_name, width // 3), len("service"))

    def _draw_path(self, label: str, path: Path, width: int) -> Text:
        palette = self.palette
        outcome = ("failed", palette.error) if path.level >= Level.ERROR else ("warned", palette.warning)
        took = lasting(path.duration / 1e6) if self.state.log.has_time and len(path.steps) > 1 else ""
        end = Text.assemble(
            "  ", took, " " * bool(took), outcome if path.level >= Level.WARNING else ("ok", palette.good)
        )
        names, left_out = [self._names[name] for name in path.services], 0
        while len(names) > 2 and cell_len(" → ".join(names)) + 9 + end.cell_len + 10 * bool(left_out) > width:
            del names[-2]
            left_out += 1
        names[-1:-1] = [f"{left_out} more"] if left_out else []
        route = Text(" → ".join(names), palette.plain)
        route.truncate(max(width - 9 - end.cell_len, 1), overflow="ellipsis")
        return Text.assemble((f" {label:<8}", palette.muted), route, end)

    def _gap(self, step: Step | None) -> str:
        if step is None or step.gap is None:
            text = "–" if step is None else "·"
        else:
            text = "<1 ms" if step.gap < 1000 else f"+{lasting(step.gap / 1e6)}"
        return f"{text:>{_GAP_WIDTH}}"

    def _place(self, row: Row) -> str:
        if row.own is None:
            return "Only the typical request has this line"
        moment = f" at {self.state.local_time(row.own.time):%H:%M:%S.%f}"[:-3] if self.state.log.has_time else ""
        return printable(row.own.service + moment)

    def _seek_difference(self, direction: int) -> None:
        order = [(self.index + direction * step) % self.count() for step in range(1, self.count() + 1)]
        found = next((index for index in order if self._comparison.stands_out(self._rows[index])), None)
        if found is None:
            raise LogscopeError("No line is slow, missing or an error.")
        self.index = found

    def _close_and(self, action: Callable[[], None]) -> None:
        self.close()
        action()


def _shortened(services: list[str]) -> list[str]:
    """Long names lose the prefix that they all share, and the word "service"."""
    names = short_names(services, _LONG_NAME)
    bare = [name.removesuffix("-service") for name in names]
    return bare if max(map(len, services)) > _LONG_NAME and len(set(bare)) == len(bare) else names
