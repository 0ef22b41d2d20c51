"""The shape cache: each shape is split, described and masked once, from its first example."""

from collections.abc import Sequence
from threading import Lock

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.parsing.description import DESCRIPTION, describe
from logscope.parsing.formats import Format
from logscope.parsing.lines import Block, Lines
from logscope.parsing.masking import LONGEST_MESSAGE, masked_and_implied
from logscope.parsing.numbering import MISSING, Numbering
from logscope.parsing.outline import UNFIXED
from logscope.parsing.splitting import Splitter
from logscope.parsing.templates import Templates

_MOST_SHAPES = 400_000
_MOST_MESSAGES = 100_000
_UNMINED = -1


class Shapes:
    """Describes the lines of every source that shares one list of formats. Any thread may call `messages`."""

    def __init__(self, formats: Sequence[Format], templates: Templates) -> None:
        self.splitter = Splitter(formats)
        self.varied = False
        """Whether many of the latest lines had new shapes."""
        self._templates = templates
        self._renumbering = Lock()
        self._forget()

    def _forget(self) -> None:
        with self._renumbering:
            self._numbering = Numbering()
            self._message_places = np.full((1, 2), UNFIXED, np.int32)
        self._known = np.zeros(1, DESCRIPTION)
        self._message_numbers: dict[str, int] = {}
        self._messages: list[str] = []
        self._template_of = np.empty(0, np.int32)

    def make_room(self) -> None:
        """Bounds the cache. Descriptions given earlier are void afterwards."""
        if len(self._numbering) > _MOST_SHAPES or len(self._messages) > _MOST_MESSAGES:
            self._forget()

    def describe(self, lines: Lines) -> NDArray[np.void]:
        """A row of `DESCRIPTION` for each line."""
        shapes = lines.shapes
        numbers = self._numbering.find(shapes)
        if len(unseen := np.flatnonzero(numbers == MISSING)):
            examples = np.sort(unseen[np.unique(shapes[unseen], return_index=True)[1]])
            self.varied = len(examples) * 10 > len(lines)
            self._learn(shapes[examples], lines.take(examples))
            numbers[unseen] = self._numbering.find(shapes[unseen])
        return self._known.take(numbers)

    def template_ids(self, messages: NDArray[np.int32]) -> NDArray[np.int32]:
        """Mines the messages that have not begun a record before, in the order that they come."""
        ids = self._template_of.take(messages)
        if (unmined := ids == _UNMINED).any():
            for number in pl.Series(messages[unmined]).unique(maintain_order=True).to_list():
                self._template_of[number] = self._templates.add(self._messages[number])
            ids = self._template_of.take(messages)
        return ids

    def messages(self, lines: pl.Series) -> pl.Series:
        """What each line says after its header. Most are cut from where their shape's example had its own."""
        block = Block.of(lines)
        with self._renumbering:
            places = self._message_places.take(self._numbering.find(block.outline.shapes), axis=0)
        fixed = (places != UNFIXED).all(axis=1)
        cut = block.between(np.flatnonzero(fixed), places[fixed])
        if fixed.all():
            return cut
        split = self.splitter.split(lines.filter(~fixed))["message"]
        return pl.concat([cut, split.alias(cut.name)]).gather(
            np.where(fixed, fixed.cumsum(), len(cut) + (~fixed).cumsum()) - 1
        )

    def _learn(self, shapes: NDArray[np.uint64], examples: pl.Series) -> None:
        parts = self.splitter.split(examples, new=True)
        whole = self.splitter.is_structured(parts["format"].to_numpy())
        described, message_places = describe(parts.with_columns(line=examples, whole=whole))
        described["message"], described["implied"] = self._number(parts["message"])
        self._known = np.concatenate((self._known, described))
        with self._renumbering:
            self._message_places = np.concatenate((self._message_places, message_places))
            self._numbering.add(shapes)

    def _number(self, messages: pl.Series) -> tuple[NDArray[np.int32], NDArray[np.int8]]:
        """Each message's number among the distinct masked ones, and the level that its words imply."""
        messages = messages.str.head(LONGEST_MESSAGE)
        _, first, index = np.unique(Block.of(messages).outline.shapes, return_index=True, return_inverse=True)
        masked, implied = masked_and_implied(messages.gather(first))
        numbers = self._message_numbers
        fresh = [text for text in dict.fromkeys(masked) if text not in numbers]
        numbers.update(zip(fresh, range(len(self._messages), len(self._messages) + len(fresh)), strict=True))
        self._messages += fresh
        self._template_of = np.concatenate((self._template_of, np.full(len(fresh), _UNMINED, np.int32)))
        return np.array([numbers[text] for text in masked], np.int32)[index], implied[index]
