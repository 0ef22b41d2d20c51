"""Finds pooled records one by one among a model's templates, if the model learnt their free text line by line.

The first release always did, and a model of a short log does. To such a model a whole pool under one of its events
would look like a flood of that event.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.parsing.templates.free_text import Frame
from logscope.parsing.templates.free_text_matching import OVERFLOW
from logscope.parsing.templates.matching import TemplateMatcher
from logscope.parsing.templates.table import Templates
from logscope.parsing.templates.value_slots import LONGEST_MESSAGE, masked_and_implied
from logscope.store.log import Log
from logscope.store.query.windows import Indexes

_MAX_MINED = 20_000  # the first release's limit on templates
_READ_AT_ONCE = 100_000  # records


class FreeTextLookup:
    """For one log."""

    def __init__(self, stored: Sequence[str]) -> None:
        self._stored = stored
        self._overflow = stored.index(OVERFLOW) if OVERFLOW in stored else -1
        self._mined, self._matcher = Templates(), TemplateMatcher(stored)
        self._template_of: dict[str, int] = {}

    def pools(self, templates: Templates, matches: NDArray[np.int32]) -> list[int]:
        """The log's pools whose lines are stored apart."""
        matched = (pool for pool in templates.pools() if pool < len(matches) and matches[pool] >= 0)
        return [pool for pool in matched if not Frame.parse(self._stored[matches[pool]])]

    def match(self, log: Log, ids: Indexes) -> Indexes:
        """For each record, its index among the stored texts, or -1."""
        distinct, places = np.unique(ids, return_inverse=True)
        mined: list[int] = []
        for start in range(0, len(distinct), _READ_AT_ONCE):
            messages = log.messages(distinct[start : start + _READ_AT_ONCE]).fill_null("").str.head(LONGEST_MESSAGE)
            mined += self._mine(masked_and_implied(messages)[0])
        matches = np.append(self._matcher.match(self._mined), self._overflow)
        return np.asarray(matches[mined][places], np.int64)

    def _mine(self, messages: list[str]) -> list[int]:
        """Each message's template id, or -1 past the limit."""
        column = pl.Series(messages)
        for message in column.unique(maintain_order=True):
            if len(self._template_of) >= _MAX_MINED:
                break
            if message not in self._template_of:
                self._template_of[message] = self._mined.add(message)
        return column.replace_strict(self._template_of, default=-1).to_list()
