"""The page on which a field is chosen, with a taste of each one's values."""

from collections.abc import Callable

from rich.text import Text

from logscope.reports.printable import printable
from logscope.store.query.attributes import DURATION, ROUTE, SOURCE, Attribute, Offer
from logscope.tui.questions.question_page import Asking, ScopedPage
from logscope.tui.questions.units import with_unit
from logscope.tui.widgets.drawing import fit, short_names, truncate_start
from logscope.tui.widgets.prompt import Prompt

_BUILT_IN_NAMES = ("route", "duration", "source", "level", "template")
_ABOUT = {
    ROUTE: "The method and path of a request in any format, with ids masked.",
    DURATION: "The time that a record says its work took, in any format and unit.",
}
_WIDEST_NAME = 26


def label_of(attribute: Attribute) -> str:
    return printable(
        f"field.{attribute.name}" if attribute.is_field and attribute.name in _BUILT_IN_NAMES else attribute.name
    )


class PickerPage(ScopedPage):
    HINTS = (("enter", "choose"), ("/", "find"), ("q", "back"))

    def __init__(
        self,
        asking: Asking,
        title: str,
        chosen: Callable[[Attribute | None], None],
        *,
        current: Attribute | None = None,
        numeric: bool = False,
    ) -> None:
        """`chosen` is called once the page has closed, with None if nothing was."""
        super().__init__(asking)
        self._title, self._chosen, self._current, self._numeric = title, chosen, current, numeric
        self._offers: list[Offer] | None = None
        self._rows: list[Offer] = []
        self._search_text = ""
        self._name_width = 0
        self._is_choosing = False
        self.bind("q escape", lambda: self._finish(None))
        self.bind("enter", self.choose)
        self.bind("/", self._ask_name)
        self.ask()

    def ask(self) -> None:
        scope, self._offers, self._rows = self.scopes.current, None, []
        self.viewer.jobs.start("page", lambda _: scope.offers(), self._take, label="reading")

    def count(self) -> int:
        return len(self._rows)

    def choose(self) -> None:
        if self._offers is None:  # typed ahead of a slow sample
            self._is_choosing = True
        elif self._rows:
            self._finish(self._rows[self.index].attribute)
        elif self._search_text:  # perhaps too rare for the sample
            self._finish(Attribute(self._search_text, is_field=True, unit="number" if self._numeric else None))

    def draw_title(self) -> Text:
        holding = f"  holding “{self._search_text}”" if self._search_text else ""
        return Text.assemble((self._title, self.palette.strong), (holding, self.palette.muted))

    def empty_message(self) -> str:
        if self._offers is None:
            return "Reading…"
        if self._search_text:
            return f"A sample has no such field. Press enter to look for “{self._search_text}” in every record."
        return "These records hold no numbers or durations." if self._numeric else "There are no records here."

    def draw_headings(self, width: int) -> list[Text]:
        return [Text(f" {'field':<{self._name_width}}  values in a sample", self.palette.muted)]

    def draw_row(self, index: int, width: int) -> Text:
        offer, palette = self._rows[index], self.palette
        name = truncate_start(label_of(offer.attribute), self._name_width)
        name_style = palette.plain if offer.attribute.is_field else palette.strong
        return Text.assemble(fit(Text.assemble((name, name_style)), self._name_width + 2), self._draw_values(offer))

    def draw_details(self, width: int, height: int) -> list[Text]:
        offer, streams = self._rows[self.index], self.scopes.current.log.streams
        names = short_names(streams, 12)
        seen_in = f"Seen in {', '.join(names[each] for each in sorted(offer.streams))}." * (len(streams) > 1)
        lines = (_ABOUT.get(offer.attribute, ""), seen_in)
        texts = [Text(f" {line}", self.palette.soft) for line in sorted(lines, key=lambda line: not line)]
        return [self.section(label_of(offer.attribute), width), *texts]

    def _draw_values(self, offer: Offer) -> Text:
        palette, examples = self.palette, offer.examples
        if offer.is_spread:
            low, high = (with_unit(offer.amounts[end], offer.attribute.unit) for end in (0, -1))
            return Text.assemble((low, palette.accent), (" to ", palette.muted), (high, palette.accent))
        if offer.attribute == SOURCE:
            streams = self.scopes.current.log.streams
            examples = list(map(dict(zip(streams, short_names(streams, 12), strict=True)).__getitem__, examples))
        return Text.assemble((" · ", palette.faint)).join(Text(printable(each[:60]), palette.soft) for each in examples)

    def _take(self, offers: list[Offer]) -> None:
        self._offers = offers
        if self._numeric:
            numeric = (offer for offer in offers if offer.attribute.unit)
            self._offers = sorted(numeric, key=lambda each: (each.attribute.is_label, each.attribute.unit == "number"))
        self._narrow(self._search_text)
        current = None if self._search_text else self._current
        self.index = next((at for at, each in enumerate(self._rows) if each.attribute == current), 0)
        if self._is_choosing:
            self._is_choosing = False
            self.choose()

    def _narrow(self, text: str) -> None:
        self._search_text, self.index = text.strip(), 0
        wanted = self._search_text.lower()
        holding = (each for each in self._offers or () if wanted in label_of(each.attribute).lower())
        self._rows = sorted(holding, key=lambda each: label_of(each.attribute).lower() != wanted)
        self._name_width = min(max([8, *(len(label_of(each.attribute)) for each in self._rows)]), _WIDEST_NAME)

    def _ask_name(self) -> None:
        self.prompt = Prompt("/", self._narrow, hint="part of a field's name")

    def _finish(self, attribute: Attribute | None) -> None:
        self.close()
        self._chosen(attribute)
