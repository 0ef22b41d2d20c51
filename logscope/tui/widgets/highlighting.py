"""The colours that config.toml may give a highlight."""

from functools import lru_cache

from rich.style import Style
from textual.color import Color

from logscope.tui.widgets.palette import Palette

_TINT = 0.18  # of the colour in the background; a search's match stays the stronger


@lru_cache(maxsize=32)
def highlight_style(colour: str, palette: Palette) -> Style:
    named = {"purple": palette.mark, "green": palette.good, "blue": palette.key, "cyan": palette.accent}
    ink, paper = (named | {"yellow": palette.warning, "red": palette.error})[colour].color, palette.page.bgcolor
    if palette.colourless or ink is None or paper is None:
        return Style(bold=True, underline=True)
    tint = Color.from_rich_color(paper).blend(Color.from_rich_color(ink), _TINT)
    return Style(color=ink, bgcolor=tint.rich_color, bold=True)
