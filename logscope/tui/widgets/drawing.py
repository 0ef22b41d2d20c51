"""Helpers for drawing with text. All of them build `Text` objects, so log text is never read as markup."""

import math
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import PurePath
from typing import Generic, TypeVar

from rich.cells import cell_len, chop_cells
from rich.segment import Segment
from rich.style import Style
from rich.text import Text

from logscope.parsing.templates.table import SLOT
from logscope.reports.printable import printable
from logscope.tui.widgets.palette import Palette

T = TypeVar("T")
LEVEL_LABELS = ("", "TRACE", "DEBUG", "INFO", "WARN", "ERROR", "CRIT")
_QUOTE = re.compile(r'".+?"(?=[ :,;)]|$)')
_LEAST_SUFFIX_CELLS = 5  # of a pod's own letters, after its service
_SHORTEST_QUOTE = 22


def fit(text: Text, width: int) -> Text:
    """Exactly `width` cells, with a marker where text was cut."""
    text = text.copy() if width > 0 else Text()
    text.truncate(max(width, 1), overflow="ellipsis", pad=width > 0)
    return text


def truncate_start(name: str, width: int) -> str:
    """Shortens a long name by cutting its start, since the end of a path says the most."""
    return name if len(name) <= width else "…" + name[len(name) + 1 - width :]


def segments(text: Text, base: Style) -> list[Segment]:
    """Like `Text.render`, in about half the time, since every style here is already a `Style`."""
    plain = text.plain
    edges = sorted({0, len(plain), *(min(edge, len(plain)) for span in text.spans for edge in span[:2])})
    styles = [base + text.style if isinstance(text.style, Style) else base] * len(edges)
    for start, end, style in text.spans:
        if isinstance(style, Style):
            for index in range(bisect_left(edges, start), bisect_left(edges, end)):
                styles[index] += style
    return [Segment(plain[start:end], style) for start, end, style in zip(edges, edges[1:], styles, strict=False)]


def left_and_right(left: Text, right: Text, width: int) -> Text:
    """One line with `right` at its end. If both do not fit, `left` is cut."""
    return Text.assemble(fit(left, width - right.cell_len), right)


def shaded(text: Text, style: Style, width: int) -> Text:
    text = fit(text, width)
    text.stylize_before(style)
    return text


def rule(title: Text, width: int, palette: Palette) -> Text:
    return Text.assemble(("─ ", palette.faint), title, (" " + "─" * width, palette.faint))[:width]


def hints(pairs: Iterable[tuple[str, str]], width: int, palette: Palette) -> Text:
    """As many whole key hints as fit."""
    line = Text(" ")
    for key, meaning in pairs:
        if line.cell_len + cell_len(key + meaning) + 1 <= width:
            line.append(key, palette.key).append(f" {meaning}  ", palette.muted)
    return line


def wrapped(text: Text, width: int) -> list[Text]:
    """Wraps without dropping any character. Breaks after a space if one is near the edge, or to keep a word whole."""
    plain, breaks = text.plain, [0]
    while len(pieces := chop_cells(plain[breaks[-1] : breaks[-1] + 4 * width], width)) > 1:
        space = pieces[0].rfind(" ") + 1
        word = plain[breaks[-1] + space : breaks[-1] + space + width + 1].partition(" ")[0]
        at_space = space > width // 2 or (space and pieces[0][:space].strip() and len(word) <= width)
        breaks.append(breaks[-1] + (space if at_space else max(len(pieces[0]), 1)))
    return list(text.divide(breaks[1:]))


def paragraph(text: str, width: int, style: Style, indent: int = 1) -> list[Text]:
    lines = wrapped(Text(printable(text), style), max(width - indent, 8))
    return [Text.assemble(" " * indent, line) for line in lines]


def bar(share: float, width: int, style: Style, palette: Palette) -> Text:
    """A thin bar on a faint track. Any share above zero is visible."""
    halves = math.ceil(2 * width * min(share, 1))
    filled = "━" * (halves // 2) + "╸" * (halves % 2)
    return Text.assemble((filled, style), ("┄" * (width - len(filled)), palette.faint))


def abridged(sentence: str, width: int) -> str:
    """Shortens a sentence by dropping its closing brackets and cutting its longest quotation, to keep its figures."""
    sentence = printable(sentence)
    if cell_len(sentence) > width:
        sentence = re.sub(r'( \([^()"]*\))+$', "", sentence)
    quotes = (match.span() for match in _QUOTE.finditer(sentence))
    start, stop = max(quotes, key=lambda span: span[1] - span[0], default=(-1, 0))
    end = stop - 1
    cut = min(cell_len(sentence) - width + 1, end - start - _SHORTEST_QUOTE)
    return sentence if cut <= 1 or start < 0 else f"{sentence[: end - cut].rstrip()}…{sentence[end:]}"


def template_text(template: str, level: int, palette: Palette) -> Text:
    text = Text.assemble((printable(template), palette.level(level) if level else palette.plain))
    for slot in re.finditer(SLOT, text.plain):
        text.stylize(palette.accent, *slot.span())
    return text


def short_names(streams: Sequence[str], width: int) -> list[str]:
    """Short names that tell sources apart: `api` and `db` for `/var/log/api.log` and `/var/log/db.log`.

    If a name is wider than `width`, the prefix that they all share is dropped too.
    """
    stems = [PurePath(stream).name.removesuffix(".log").removesuffix(".txt") for stream in streams]
    names = stems if len(set(stems)) == len(stems) else streams
    ends = (found.end() for found in re.finditer(r"[/_.-](?=.)", min(names, key=len)))
    shared = [end for end in ends if len({name[:end] for name in names}) == 1]
    cut = max(shared, default=0) if max(map(len, names)) > width else 0
    return [printable(name[cut:]) for name in names]


def source_labels(streams: Sequence[str], services: Mapping[str, str], width: int) -> list[str]:
    """Short names, but led by the service where one is stated: the end of `web-7d9f8-k2x4q/app` says too little."""
    labels, sharing = short_names(streams, width), Counter(services.get(stream) for stream in streams)
    for number, stream in enumerate(streams):
        if service := services.get(stream):
            folder, slash, file = stream.rpartition("/")
            own = re.split("[-/]", folder or file)[-1] + (slash + file) * bool(folder)
            longer = f"{service} {own.removeprefix(f'{service}/')}"
            is_telling = sharing[service] > 1 and own != service and width - len(service) > _LEAST_SUFFIX_CELLS
            fitting = longer if len(longer) <= width else longer.partition("/")[0]
            labels[number] = printable(fitting if is_telling else service)[:width]
    return labels


class LastResult(Generic[T]):
    """Caches one result, and makes it again only when its inputs change."""

    def __init__(self) -> None:
        self._kept: tuple[object, T] | None = None

    def get(self, made_from: object, make: Callable[[], T]) -> T:
        if self._kept is None or self._kept[0] != made_from:
            self._kept = made_from, make()
        return self._kept[1]
