"""Scrolling over rows of uneven height. It is anchored to records, so a change of filter keeps the place."""

from typing import NamedTuple, Protocol

from logscope.tui.listing import Listing

_MARGIN = 2  # rows kept in sight beyond the cursor


class Spot(NamedTuple):
    """One screen row: a record, one of its lines, and a wrapped part of that line."""

    record: int
    line: int = 0
    part: int = 0


class Shapes(Protocol):
    @property
    def listing(self) -> Listing: ...

    def line_count(self, record: int) -> int: ...

    def part_count(self, record: int, line: int) -> int: ...


class Viewport:
    def __init__(self, shapes: Shapes) -> None:
        self.shapes = shapes
        self.height = 1
        self.cursor = Spot(0)
        self._cursor_y = 0

    def visible(self) -> list[Spot]:
        """The rows on screen. The cursor keeps its height, as far as there are rows to fill the screen."""
        if not len(self.shapes.listing) or self.height < 1:
            return []
        cursor = self.cursor = self._settled(self.cursor)
        below = self._walk(cursor, self.height - 1 - min(self._cursor_y, self.height - 1))
        above = self._walk(cursor, len(below) + 1 - self.height)
        if len(above) + 1 + len(below) < self.height:
            below = self._walk(cursor, self.height - 1 - len(above))
        self._cursor_y = len(above)
        return [*reversed(above), cursor, *below]

    def move(self, rows: int) -> None:
        """Moves the cursor, and the view only when the cursor nears its edge."""
        margin = min(_MARGIN, self.height // 3)
        before = self._cursor_y
        self.scroll(rows)
        self._cursor_y = min(max(before + rows, min(margin, before)), max(self.height - 1 - margin, before))

    def scroll(self, rows: int) -> None:
        """Moves the view and the cursor together."""
        if len(self.shapes.listing):
            self.cursor = [self.cursor, *self._walk(self._settled(self.cursor), rows)][-1]

    def jump(self, spot: Spot) -> None:
        """Puts the cursor on a row. The view stays if that is in plain sight, and otherwise shows what led to it."""
        rows = self.visible()
        self.cursor = spot
        self._cursor_y = rows.index(spot) if spot in rows[:-_MARGIN] else self.height // 3

    def point(self, y: int) -> None:
        rows = self.visible()
        if y < len(rows):
            self.cursor, self._cursor_y = rows[y], y

    def to_start(self) -> None:
        if len(self.shapes.listing):
            self.cursor = Spot(int(self.shapes.listing.ids[0]))

    def to_end(self) -> None:
        if len(listing := self.shapes.listing):
            self.cursor = self._last_row(listing.head(int(listing.ids[-1])))

    @property
    def at_end(self) -> bool:
        return not len(self.shapes.listing) or self._next(self._settled(self.cursor)) is None

    def _settled(self, spot: Spot) -> Spot:
        """The nearest row that still exists."""
        record = self.shapes.listing.head(spot.record)
        line = min(spot.line, self.shapes.line_count(record) - 1) if record == spot.record else 0
        return Spot(record, line, min(spot.part, self.shapes.part_count(record, line) - 1))

    def _walk(self, spot: Spot, rows: int) -> list[Spot]:
        step = self._next if rows > 0 else self._previous
        spots: list[Spot] = []
        while len(spots) < abs(rows) and (neighbour := step(spot)) is not None:
            spots.append(spot := neighbour)
        return spots

    def _next(self, spot: Spot) -> Spot | None:
        record, line, part = spot
        if part + 1 < self.shapes.part_count(record, line):
            return Spot(record, line, part + 1)
        if line + 1 < self.shapes.line_count(record):
            return Spot(record, line + 1)
        following = self.shapes.listing.after(record)
        return None if following is None else Spot(following)

    def _previous(self, spot: Spot) -> Spot | None:
        record, line, part = spot
        if part:
            return Spot(record, line, part - 1)
        if line:
            return Spot(record, line - 1, self.shapes.part_count(record, line - 1) - 1)
        earlier = self.shapes.listing.before(record)
        return None if earlier is None else self._last_row(earlier)

    def _last_row(self, record: int) -> Spot:
        line = self.shapes.line_count(record) - 1
        return Spot(record, line, self.shapes.part_count(record, line) - 1)
