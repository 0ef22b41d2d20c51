"""Finds each line's outermost envelope, by looking at one example of each shape."""

from collections.abc import Sequence
from threading import Lock

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.parsing.base.regex import keeping_regexes
from logscope.parsing.envelopes.catalog import MESSAGE_FIELD
from logscope.parsing.envelopes.envelope import Envelope, Evidence, no_places
from logscope.parsing.envelopes.journal import OPENS_ENTRY
from logscope.parsing.formats.multiline import OPENS_LONG_LINE
from logscope.parsing.formats.protocol import Format
from logscope.parsing.lines.lines import Lines
from logscope.parsing.shapes.hash_index import MISSING, HashIndex

_MOST_SHAPES = 400_000
RECOGNISED = np.dtype(
    [("layout", np.int32), ("envelope", np.int8), ("evidence", np.int8), ("opens", np.bool_), ("opens_entry", np.bool_)]
)
"""`layout` is a row of the table of places. `opens` and `opens_entry` say that the next lines may belong to this."""


class Recogniser:
    """Any thread may use it."""

    def __init__(self, envelopes: Sequence[Envelope], formats: Sequence[Format]) -> None:
        self.envelopes, self._formats = tuple(envelopes), formats
        self._any = "|".join(f"(?:{each})" for each in (OPENS_ENTRY, OPENS_LONG_LINE, *(e.pattern for e in envelopes)))
        self._lock = Lock()
        self._forget()

    def _forget(self) -> None:
        self._numbering, self._known, self._places = HashIndex(), np.zeros(1, RECOGNISED), no_places(1)

    def recognise(self, lines: Lines) -> tuple[NDArray[np.void], NDArray[np.int32]]:
        """A row of `RECOGNISED` for each line, and the table of places."""
        shapes = lines.shapes
        with self._lock:
            if len(self._numbering) > _MOST_SHAPES:
                self._forget()
            numbers, examples = self._numbering.find_new(shapes)
            if len(examples):
                self._known = np.concatenate((self._known, self._examine(lines.take(examples))))
                self._numbering.add(shapes[examples])
                unseen = np.flatnonzero(numbers == MISSING)
                numbers[unseen] = self._numbering.find(shapes[unseen])
            return self._known.take(numbers), self._places

    @keeping_regexes
    def _examine(self, examples: pl.Series) -> NDArray[np.void]:
        found = self._match_patterns(examples)
        if MESSAGE_FIELD in self.envelopes:
            plain = (found["evidence"] == Evidence.NONE) & MESSAGE_FIELD.has_only_a_message(examples)
            found["envelope"][plain], found["evidence"][plain] = self.envelopes.index(MESSAGE_FIELD), Evidence.POSSIBLE
        return found

    def _match_patterns(self, examples: pl.Series) -> NDArray[np.void]:
        found = np.zeros(len(examples), RECOGNISED)
        if not len(rows := np.flatnonzero(examples.str.contains(self._any).to_numpy())):
            return found
        examples = examples.gather(rows)
        found["opens"][rows] = examples.str.contains(OPENS_LONG_LINE).to_numpy()
        found["opens_entry"][rows] = examples.str.contains(OPENS_ENTRY).to_numpy()
        has_objects = examples.str.starts_with("{").any()
        for number, envelope in enumerate(self.envelopes):
            if envelope.pattern.startswith(r"^\{") and not has_objects:
                continue  # with these too, the regexes would be more than polars keeps compiled
            unclaimed = found["evidence"][rows] == Evidence.NONE
            if unclaimed.any() and (matches := unclaimed & examples.str.contains(envelope.pattern).to_numpy()).any():
                own, lines = rows[matches], examples.filter(matches)
                evidence, inside = envelope.examine(lines)
                if envelope.yields_to_formats:
                    evidence[self._declared_whole(lines, inside)] = Evidence.NONE
                found["envelope"][own], found["evidence"][own] = number, evidence
                found["layout"][own] = self._add_places(envelope.places(lines))
        return found

    def _add_places(self, places: NDArray[np.int32]) -> NDArray[np.intp]:
        """Many shapes share one set of places, since it is their messages that differ."""
        flat = pl.DataFrame(places.reshape(len(places), -1)).hash_rows().to_numpy()
        _, firsts, numbers = np.unique(flat, return_index=True, return_inverse=True)
        known, self._places = len(self._places), np.concatenate((self._places, places[firsts]))
        return numbers + known

    @keeping_regexes
    def _declared_whole(self, lines: pl.Series, inside: pl.Series) -> NDArray[np.bool_]:
        """Which lines are in a declared format that their inside is not."""
        declared = np.zeros(len(lines), np.bool_)
        for each in self._formats:
            marker = getattr(each, "marker", "")
            if lines.str.contains(marker, literal=True).any() and (whole := each.recognises(lines)).any():
                declared |= (whole & ~each.recognises(inside)).to_numpy()
        return declared
