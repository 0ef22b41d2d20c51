"""The page for one error's stack trace, on which the application's own frames stand out."""

from collections.abc import Callable
from itertools import groupby

from rich.text import Text

from logscope.analysis.overview.errors import ErrorKind
from logscope.analysis.overview.trace import TraceLine, trace_of
from logscope.reports.printable import printable
from logscope.store.log import Log
from logscope.tui.state.record_cache import clipped
from logscope.tui.widgets.drawing import wrapped
from logscope.tui.widgets.list_page import TextPage
from logscope.tui.widgets.page import Viewer
from logscope.wording import counted

_SHORTEST_FOLD = 4  # lines of libraries' frames in a row


class TracePage(TextPage):
    def __init__(self, viewer: Viewer, log: Log, kind: ErrorKind, go_to: Callable[[int], None]) -> None:
        super().__init__(viewer)
        self._kind, self._go_to = kind, go_to
        self._lines: list[TraceLine] = []
        self._shows_all = self._has_folds = False
        self._laid_out: tuple[object, list[Text]] = None, []
        self.bind("tab", self._toggle_folds)
        self.bind("o", self._go)
        viewer.jobs.start("page", lambda _: trace_of(log, kind.example.record), self._take, label="reading")

    def hints(self) -> tuple[tuple[str, str], ...]:
        folds = [("tab", "fold libraries" if self._shows_all else "show all frames")] if self._has_folds else []
        return (("j k", "scroll"), *folds, ("o", "go there"), ("q", "back"))

    def draw_title(self) -> Text:
        example, palette = self._kind.example, self.palette
        title = Text.assemble((printable(f"{example.source}:{example.line}"), palette.strong))
        title.append(f"  one of {self._kind.count:,}" * (self._kind.count > 1), palette.muted)
        if any(line.role == "own frame" for line in self._lines):
            title.append("  ▌", palette.accent).append("the application's frames", palette.muted)
        elif any(line.role == "neighbour" for line in self._lines):
            title.append("  no stack trace, so among its neighbours", palette.muted)
        return title

    def draw_text(self, width: int) -> list[Text]:
        if (made_from := (len(self._lines), width, self._shows_all, self.palette)) != self._laid_out[0]:
            self._laid_out = made_from, self._lay_out(width)
        return self._laid_out[1]

    def _take(self, lines: list[TraceLine]) -> None:
        self._lines = lines or [TraceLine(self._kind.example.text, "text")]
        runs = [(role, len(list(run))) for role, run in groupby(line.role for line in lines)]
        has_long_run = any(role == "other frame" and length >= _SHORTEST_FOLD for role, length in runs)
        self._has_folds = has_long_run and any(role == "own frame" for role, _ in runs)

    def _lay_out(self, width: int) -> list[Text]:
        palette, rows = self.palette, []
        styles = {
            "text": palette.soft,
            "exception": palette.error,
            "own frame": palette.strong,
            "other frame": palette.muted,
            "neighbour": palette.muted,
        }
        for role, run in groupby(self._lines, key=lambda line: line.role):
            texts = [clipped(line.text) for line in run]
            if role == "other frame" and len(texts) >= _SHORTEST_FOLD and self._has_folds and not self._shows_all:
                indent = texts[0][: len(texts[0]) - len(texts[0].lstrip())]
                texts = [f"{indent}⋯ {counted(len(texts), 'line')} in libraries"]
            gutter = ("▌" if role == "own frame" else " ", palette.accent)
            for text in texts:
                line = Text.assemble((text, styles[role]))
                first, *rest = [line] if role == "neighbour" else wrapped(line, max(width - 4, 8))
                rows += [Text.assemble(gutter, first), *(Text.assemble(gutter, "   ", part) for part in rest)]
        return rows

    def _toggle_folds(self) -> None:
        self._shows_all = not self._shows_all

    def _go(self) -> None:
        self.close()
        self._go_to(self._kind.example.record)
