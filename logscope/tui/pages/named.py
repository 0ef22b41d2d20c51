"""The page that lists the filters and highlights of config.toml, to switch each on or off."""

from typing import Protocol

from rich.cells import cell_len
from rich.text import Text

from logscope.config import config_path
from logscope.reports.printable import printable
from logscope.tui.widgets.drawing import fit, paragraph, truncate_start
from logscope.tui.widgets.highlighting import highlight_style
from logscope.tui.widgets.list_page import ListPage
from logscope.tui.widgets.page import Viewer

_WIDEST_NAME = 24


class Naming(Protocol):
    def is_filter_on(self, name: str) -> bool: ...

    def toggle_filter(self, name: str) -> None: ...

    def toggle_highlight(self, name: str) -> None: ...

    def ask_filter_name(self) -> None: ...

    def ask_highlight(self) -> None: ...


class NamedPage(ListPage):
    def __init__(self, viewer: Viewer, naming: Naming) -> None:
        super().__init__(viewer)
        self._naming = naming
        self.bind("H", self.close)
        self.bind("&", naming.ask_filter_name)
        self.bind("/", naming.ask_highlight)

    def hints(self) -> tuple[tuple[str, str], ...]:
        switch = (("enter", "on or off"),) if self.count() else ()
        return *switch, ("&", "name the current filters"), ("/", "add a highlight"), ("q", "back")

    def count(self) -> int:
        return len(self._rows)

    def choose(self) -> None:
        kind, name = self._rows[self.index]
        if kind == "filter":
            self._naming.toggle_filter(name)
            self.close()
        else:
            self._naming.toggle_highlight(name)

    def draw_title(self) -> Text:
        return Text("Named filters and highlights", self.palette.strong)

    def draw_subtitle(self, width: int) -> list[Text]:
        place = truncate_start(printable(str(config_path())), max(width - 10, 12))
        return [Text(f" kept in {place}", self.palette.muted), *[Text()] * bool(self.count())]

    def empty_message(self) -> str:
        return "There are none yet. Filter the log and press & here to keep that, or press / to colour a pattern."

    def draw_row(self, index: int, width: int) -> Text:
        (kind, name), palette, settings = self._rows[index], self.palette, self.state.settings
        if kind == "filter":
            is_on = self._naming.is_filter_on(name)
            shown = Text(" & ", palette.key).join(
                Text.assemble((printable(each), palette.accent)) for each in settings.filters[name]
            )
        else:
            is_on = any(each.name == name for each in self.state.display.highlights)
            own = settings.highlights[name]
            shown = Text.assemble((printable(own.pattern), highlight_style(own.colour, palette)))
        name_width = min(max(cell_len(each) for _, each in self._rows), _WIDEST_NAME)
        return Text.assemble(
            (" ● ", palette.good) if is_on else (" ○ ", palette.muted),
            (f"{kind:<11}", palette.muted),
            fit(Text.assemble((printable(name), palette.strong)), name_width),
            "  ",
            shown,
        )

    def draw_details(self, width: int, height: int) -> list[Text]:
        kind, name = self._rows[self.index]
        if kind == "filter":
            text = f"In a command: --filter '@{name}'. To change it, edit the file."
        else:
            text = "It is on whenever the viewer opens. To change it, edit the file."
        return [self.section(printable(name), width), *paragraph(text, width, self.palette.muted)]

    @property
    def _rows(self) -> list[tuple[str, str]]:
        settings = self.state.settings
        return [
            *(("filter", name) for name in settings.filters),
            *(("highlight", name) for name in settings.highlights),
        ]
