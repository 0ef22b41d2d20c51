"""Using the filters and highlights that config.toml names, and adding to them."""

from collections.abc import Container
from dataclasses import asdict, replace

from logscope.config import COLOURS, Highlight, config_path, keep_in_config
from logscope.errors import LogscopeError
from logscope.store.query.filters import parse_filter
from logscope.store.query.search import Pattern
from logscope.tui.log_view.actions.base import Actions
from logscope.tui.log_view.actions.filters import FilterActions
from logscope.tui.log_view.actions.resume import replace_filters
from logscope.tui.log_view.pane import LogPane
from logscope.tui.pages.named import NamedPage
from logscope.tui.state.highlights import named_pattern
from logscope.tui.state.jobs import ReportProgress
from logscope.tui.state.kept_filters import typed_form
from logscope.tui.widgets.page import Viewer
from logscope.tui.widgets.prompt import Prompt


class NamedActions(Actions):
    def __init__(self, viewer: Viewer, pane: LogPane, filters: FilterActions) -> None:
        super().__init__(viewer, pane)
        self._filters = filters

    def open(self) -> None:
        self.viewer.open_page(NamedPage(self.viewer, self))

    def is_filter_on(self, name: str) -> bool:
        return {each.text for each in self.state.active_filters}.issuperset(self.state.settings.filters[name])

    def toggle_filter(self, name: str) -> None:
        state, texts = self.state, self.state.settings.filters[name]
        try:
            own = [] if self.is_filter_on(name) else [parse_filter(text, state.display.zone) for text in texts]
        except LogscopeError as error:
            raise LogscopeError(f"The filter {name} in config.toml cannot be used. {error}") from error
        others = (each for each in state.active_filters if each.text not in texts)
        replace_filters(state, self._filters, (*others, *own))

    def toggle_highlight(self, name: str) -> None:
        shown = self.state.display.highlights
        others = tuple(each for each in shown if each.name != name)
        own = () if others != shown else (named_pattern(name, self.state.settings.highlights[name]),)
        self.state.display = replace(self.state.display, highlights=(*others, *own))

    def ask_filter_name(self) -> None:
        self.require_loaded_log()
        log, filters, near, zone = self.state.log, self.state.active_filters, self.pane.record, self.state.display.zone
        if not filters:
            raise LogscopeError("There are no filters to name. Go back, add some with &, and press H again.")

        def submit(typed: str) -> None:
            name = _new_name(typed, self.state.settings.filters)

            def work(_: ReportProgress) -> tuple[str, ...]:
                texts = tuple(typed_form(log, each, near or log.ids.start, zone) for each in filters)
                keep_in_config("filters", name, texts[0] if len(texts) == 1 else list(texts))
                return texts

            def done(texts: tuple[str, ...]) -> None:
                settings = self.state.settings
                self.state.settings = replace(settings, filters={**settings.filters, name: texts})
                self.viewer.say(f"Kept {name} in {config_path().name}.")

            self.jobs.start("config", work, done, label="saving")

        self.viewer.ask(Prompt("name these filters ", submit, hint=" & ".join(each.text for each in filters)))

    def ask_highlight(self) -> None:
        def submit(pattern: str) -> None:
            if pattern:
                Pattern.parse(pattern)
                self.viewer.ask(Prompt("name it ", lambda name: self._keep_highlight(name, pattern), hint=pattern))

        self.viewer.ask(Prompt("highlight ", submit, hint='a regex, or "literal text"', takes_pattern=True))

    def _keep_highlight(self, typed: str, pattern: str) -> None:
        settings = self.state.settings
        name, used = _new_name(typed, settings.highlights), [each.colour for each in settings.highlights.values()]
        highlight = Highlight(pattern, min(COLOURS, key=used.count))

        def done(_: None) -> None:
            known = self.state.settings.highlights
            self.state.settings = replace(self.state.settings, highlights={**known, name: highlight})
            self.toggle_highlight(name)
            self.viewer.say(f"Kept {name} in {config_path().name}.")

        self.jobs.start("config", lambda _: keep_in_config("highlights", name, asdict(highlight)), done, label="saving")


def _new_name(typed: str, taken: Container[str]) -> str:
    if not (name := typed.strip()):
        raise LogscopeError("Type a name, or press esc.")
    if name in taken:
        raise LogscopeError(f"There is one named {name} already. Choose another name.")
    return name
