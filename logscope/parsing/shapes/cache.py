"""Caches of line shapes and message shapes, so that each is split, described and masked only once."""

from collections.abc import Callable, Sequence
from threading import Lock

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.parsing.base.frames import spread
from logscope.parsing.formats.protocol import Format
from logscope.parsing.formats.splitter import Splitter
from logscope.parsing.lines.lines import Block, Lines, lines_of
from logscope.parsing.lines.outline import UNFIXED
from logscope.parsing.shapes.description import DESCRIPTION, describe
from logscope.parsing.shapes.hash_index import MISSING, HashIndex
from logscope.parsing.templates.assignment import UNSETTLED, Assigned, assign_each
from logscope.parsing.templates.requests import find_requests
from logscope.parsing.templates.routes import Routes
from logscope.parsing.templates.secrets import Originals
from logscope.parsing.templates.table import Templates
from logscope.parsing.templates.value_slots import LONGEST_MESSAGE, masked_and_implied

StatusClasses = Callable[[NDArray[np.bool_]], NDArray[np.int8]]
"""Gives the hundreds of each record's HTTP status, or 0. It may skip the records that the mask leaves out."""
_CLASSES = 6  # of HTTP status, with 0 for none


class Messages:
    def __init__(self, templates: Templates, originals: Originals, routes: Routes) -> None:
        self._templates, self._originals, self._routes = templates, originals, routes
        self._numbering = HashIndex()
        self._masked = [""]
        self._implied = np.zeros(1, np.int8)
        self._route_of: list[str | None] = [None]
        self._doubtful: dict[int, tuple[str, int]] = {}
        """By message that is a request only from some class of status up: its masked form, and that class."""
        self._is_request = np.zeros(1, np.bool_)
        self._template_of = np.full(_CLASSES, UNSETTLED, np.int32)  # by message, then by class

    def __len__(self) -> int:
        return len(self._numbering)

    def number(self, parts: pl.DataFrame) -> tuple[NDArray[np.int32], NDArray[np.int8]]:
        """Each message's number, and the level that its words imply. `parts` are split lines, with each `line`."""
        whole, lines = parts["message"], parts["line"]
        keys = messages = whole.str.head(LONGEST_MESSAGE)
        routes = doubtful_forms = pl.Series(dtype=pl.String).clear(len(parts))
        least_classes = np.zeros(len(parts), np.int8)
        if len(requests := find_requests(parts)):
            least_classes[requests["row"].to_numpy()] = requests["least_class"].to_numpy()
            doubtful, access = requests.filter(pl.col("least_class") > 0), requests.filter(least_class=0)
            messages = messages.scatter(access["row"], access["form"])
            doubtful_forms = routes.clone().scatter(doubtful["row"], doubtful["form"])
            routes = routes.scatter(requests["row"], requests["route"])
            keys = (routes + " ").fill_null("") + messages
        shapes = Block.of(keys).outline.shapes
        numbers, examples = self._numbering.find_new(shapes)
        if len(examples):
            masked, implied = masked_and_implied(messages.gather(examples))
            if len(rows := np.flatnonzero(least_classes[examples])):
                forms = masked_and_implied(doubtful_forms.gather(examples[rows]))[0]
                doubts = zip(forms, least_classes[examples[rows]].tolist(), strict=True)
                self._doubtful.update(zip((len(self._masked) + rows).tolist(), doubts, strict=True))
            self._masked += masked
            self._implied = np.concatenate((self._implied, implied))
            self._route_of += routes.gather(examples).to_list()
            self._is_request = np.concatenate((self._is_request, routes.gather(examples).is_not_null().to_numpy()))
            self._template_of = np.pad(self._template_of, (0, _CLASSES * len(masked)), constant_values=UNSETTLED)
            self._numbering.add(shapes[examples])
            self._originals.add(masked, whole.gather(examples), lines.gather(examples))
            numbers = self._numbering.find(shapes)
        return numbers, self._implied[numbers]

    def template_ids(self, numbers: NDArray[np.int32], levels: NDArray[np.int8]) -> Assigned:
        return assign_each(numbers, levels, self._template_of, self._mine)

    def with_statuses(self, numbers: NDArray[np.int32], classes: StatusClasses) -> NDArray[np.int32]:
        keys = numbers * _CLASSES
        if (is_request := self._is_request.take(numbers)).any():
            keys += classes(is_request) * is_request
        return keys

    def _mine(self, key: int, level: int) -> tuple[int, int]:
        number, status_class = divmod(key, _CLASSES)
        form, least_class = self._doubtful.get(number, (self._masked[number], 0))
        if (route := self._route_of[number]) is None or status_class < least_class:
            return self._templates.assign(self._masked[number], level)
        return self._routes.assign(form, route, status_class, level)


_MOST_SHAPES = 400_000
_MOST_MESSAGES = 100_000
_ENDING = 200  # characters; a message that quotes a long request or query says at its end how that went


class Shapes:
    """Describes the lines of every source that shares one list of formats. Any thread may call `messages`."""

    def __init__(self, formats: Sequence[Format], templates: Templates) -> None:
        self.splitter = Splitter(formats)
        self.varied = False
        """Whether many of the latest lines had new shapes."""
        self._templates = templates
        self.originals, self._routes = Originals(templates), Routes(templates)
        self._renumbering = Lock()
        self._forget()

    def _forget(self) -> None:
        with self._renumbering:
            self._numbering = HashIndex()
            self._message_places = np.full((1, 2), UNFIXED, np.int32)
        self._known = np.zeros(1, DESCRIPTION)
        self._messages = Messages(self._templates, self.originals, self._routes)

    def make_room(self) -> None:
        """Bounds the cache. Descriptions given earlier are void afterwards."""
        if len(self._numbering) > _MOST_SHAPES or len(self._messages) > _MOST_MESSAGES:
            self._forget()
            self.originals.drop_unused()

    def describe(self, lines: Lines) -> NDArray[np.void]:
        """A row of `DESCRIPTION` for each line."""
        shapes = lines.shapes
        numbers, examples = self._numbering.find_new(shapes)
        if len(examples):
            self.varied = len(examples) * 10 > len(lines)
            self._learn(shapes[examples], lines.take(examples))
            unseen = np.flatnonzero(numbers == MISSING)
            numbers[unseen] = self._numbering.find(shapes[unseen])
        return self._known.take(numbers)

    def with_statuses(self, messages: NDArray[np.int32], classes: StatusClasses) -> NDArray[np.int32]:
        """The `message` of descriptions, renumbered so that requests differ by the class of their status."""
        return self._messages.with_statuses(messages, classes)

    def template_ids(self, messages: NDArray[np.int32], levels: NDArray[np.int8]) -> Assigned:
        """For numbers from `with_statuses`."""
        return self._messages.template_ids(messages, levels)

    def messages(self, lines: pl.Series) -> pl.Series:
        """What each line says after its header."""
        return self.messages_at(lines_of(lines), np.arange(len(lines)))

    def messages_at(self, lines: Lines, rows: NDArray[np.int64]) -> pl.Series:
        """For ascending rows. Most messages are cut from where their shape's example had its own."""
        with self._renumbering:
            places = self._message_places.take(self._numbering.find(lines.shapes[rows]), axis=0)
        fixed = (places != UNFIXED).all(axis=1)
        cut, rest = np.flatnonzero(fixed), np.flatnonzero(~fixed)
        pieces = [(cut, lines.between(rows[cut], places[cut]).to_frame("message"))]
        if len(rest):
            pieces.append((rest, self.splitter.split(lines.take(rows[rest])).select("message")))
        return spread(pieces, len(rows))["message"]

    def _learn(self, shapes: NDArray[np.uint64], examples: pl.Series) -> None:
        parts = self.splitter.split(examples, new=True)
        whole = self.splitter.is_structured(parts["format"].to_numpy())
        described, message_places = describe(parts.with_columns(line=examples, whole=whole))
        described["message"], described["implied"] = self._messages.number(parts.with_columns(line=examples))
        if len(long := (parts["message"].str.len_chars() > LONGEST_MESSAGE).arg_true().to_numpy()):
            endings = parts["message"].gather(long).str.tail(_ENDING).str.replace(r"^\S*", "…")  # whole words only
            described["implied"][long] = np.maximum(described["implied"][long], masked_and_implied(endings)[1])
        self._known = np.concatenate((self._known, described))
        with self._renumbering:
            self._message_places = np.concatenate((self._message_places, message_places))
            self._numbering.add(shapes)
