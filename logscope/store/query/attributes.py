"""What records can be counted by or measured in: their source, level, template, route and duration, and each field."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import polars as pl

from logscope.parsing.base.levels import LEVEL_NAMES
from logscope.store.log import Log
from logscope.store.query.field_cache import remembered_fields
from logscope.store.query.field_filters import amounts
from logscope.store.query.filters import Filter, field_filter, parse_filter, source_filter
from logscope.store.query.routes import Routes
from logscope.store.query.sampling import sample_by_stream
from logscope.store.query.search import IdArray, Mask
from logscope.store.query.timings import Timings, seconds_in_unit

Reader = Callable[[IdArray], pl.Series]
"""Gives a value or null for each record."""

_LONGEST_VALUE = 300  # characters; longer values are counted by their start
_LEAST_NUMERIC_SHARE = 0.8  # of a field's values; the others, such as `n/a`, are not measured
_EXAMPLES = 5
_MOST_TO_LIST = 15  # distinct numbers; they fit on a screen
_BYTES = re.compile(r"(?i)bytes(?:_sent|_received)?$|content.length$")
_LABEL = re.compile(r"(?:^|[._-])(?i:[a-z]?id|port|status|code|line|version)$|[a-z](?:Id|ID|Port|Code|Status)$")
_REPEATS_A_COLUMN = re.compile(r"(?i)@?(?:time|timestamp|ts|t|t\.\$date|level|lvl|severity)")


@dataclass(frozen=True)
class Attribute:
    """Two are equal if they read the same thing, whichever copy of the log they were found in."""

    name: str
    is_field: bool = False
    unit: str | None = None
    """`duration` (in seconds), `size` (in bytes), `percentage` or `number`. None for text."""
    scale: float | None = 1.0
    """What a bare 1 stands for, in that unit. None if that is not known."""

    @property
    def is_label(self) -> bool:
        """Whether its numbers name things, as a status or a port does, and measure nothing."""
        return self.unit == "number" and bool(_LABEL.search(self.name))

    def values(self, log: Log) -> Reader:
        """Its values as text."""
        if self.is_field:
            return lambda ids: self._written(log, ids).str.slice(0, _LONGEST_VALUE)
        if self == ROUTE:
            return Routes(log).read
        if self == DURATION:
            timings = Timings(log)
            return lambda ids: timings.read(ids).cast(pl.String)
        texts = log.streams if self == SOURCE else LEVEL_NAMES if self == LEVEL else log.templates.texts()
        names, column = pl.Series(texts, dtype=pl.String), "stream" if self == SOURCE else self.name
        return lambda ids: names.gather(getattr(log.columns(ids), column))

    def amounts(self, log: Log) -> Reader:
        """Its values as numbers in its unit."""
        return Timings(log).read if self == DURATION else lambda ids: self.measured(self._written(log, ids))

    def measured(self, written: pl.Series) -> pl.Series:
        amount, kind = pl.col("amount"), pl.col("kind")
        bare = amount if self.scale == 1 else (amount * pl.lit(self.scale, pl.Float64)).round_sig_figs(12)
        return amounts(written).select(pl.when(kind == self.unit).then(amount).when(kind == "number").then(bare))[:, 0]

    def filter_on(self, log: Log, value: str) -> Filter:
        """Keeps the records that have this one of its `values`."""
        if self == SOURCE:
            return source_filter(value)
        if self == LEVEL:
            return parse_filter(f"level={value}")
        if self == TEMPLATE:
            numbers = (str(number) for number, text in enumerate(log.templates.texts()) if text == value)
            return parse_filter(f"template={','.join(numbers)}")
        if self.is_field and 0 < len(value) < _LONGEST_VALUE:
            return field_filter(self.name, value)
        return _filter(f"{self.name}={value}", self.values, lambda values: values == value)

    def filter_between(self, low: float, high: float, text: str) -> Filter:
        """Keeps the records whose amount is at least `low` and under `high`."""
        return _filter(text, self.amounts, lambda found: found.is_between(low, high, "left"))

    def _written(self, log: Log, ids: IdArray) -> pl.Series:
        return remembered_fields(log, ids, [self.name]).to_series().cast(pl.String)


SOURCE, LEVEL, TEMPLATE, ROUTE = map(Attribute, ("source", "level", "template", "route"))
DURATION = Attribute("duration", unit="duration")


@dataclass(frozen=True)
class Offer:
    """An attribute that a sample of the log has."""

    attribute: Attribute
    examples: list[str] = field(default_factory=list)
    """The commonest values first."""
    distinct: int = 0
    streams: frozenset[int] = frozenset()
    """Those in which it was seen."""
    amounts: list[float] = field(default_factory=list)
    """In ascending order."""

    @property
    def is_spread(self) -> bool:
        """Whether ranges say more about it than its commonest values do."""
        is_varied = self.distinct > _MOST_TO_LIST or self.attribute.unit != "number"
        return bool(self.amounts) and is_varied and not self.attribute.is_label


def offers_in(log: Log, ids: range | IdArray, only: Collection[Attribute] | None = None) -> list[Offer]:
    """The attributes of these records, as far as a sample shows: the built-in ones, then fields, commonest first.

    A field with only one value comes last. Asking for `only` some is much quicker than finding every field.
    """
    sample = sample_by_stream(log, ids)
    if not len(sample):
        return []
    streams = log.columns(sample).stream
    offers = []
    named = ((attribute, attribute.values(log)(sample)) for attribute in only or ())
    for attribute, values in _sampled(log, sample) if only is None else named:
        if values.count():
            counts = values.drop_nulls().rename("value").value_counts().sort("count", "value", descending=[True, False])
            examples = counts["value"].head(_EXAMPLES).str.slice(0, _LONGEST_VALUE).to_list()
            seen_in = frozenset(np.unique(streams[values.is_not_null().to_numpy()]).tolist())
            found = attribute.measured(values).drop_nulls().sort().to_list() if attribute.unit else []
            offers.append(Offer(attribute, examples, len(counts), seen_in, found))
    return sorted(offers, key=lambda offer: offer.attribute.is_field and offer.distinct == 1)


def _sampled(log: Log, sample: IdArray) -> Iterator[tuple[Attribute, pl.Series]]:
    for attribute in (ROUTE, DURATION, SOURCE, LEVEL, TEMPLATE):
        yield attribute, attribute.values(log)(sample)
    for values in sorted(log.field_texts(sample, None), key=lambda each: (each.null_count(), each.name)):
        if not _REPEATS_A_COLUMN.fullmatch(values.name):
            yield field_attribute(values.cast(pl.String)), values.cast(pl.String)


def field_attribute(values: pl.Series) -> Attribute:
    """A field, with the unit that these values of it show."""
    present = values.drop_nulls().filter(~values.drop_nulls().is_in(["", "-"]))
    kinds = amounts(present)["kind"].drop_nulls()
    if not len(kinds) or len(kinds) < _LEAST_NUMERIC_SHARE * len(present):
        return Attribute(values.name, is_field=True)
    stated = kinds.filter(kinds != "number").mode().sort().first()
    scale = seconds_in_unit(present)
    if stated == "duration" or (scale and not stated):
        return Attribute(values.name, True, "duration", scale)
    return Attribute(values.name, True, str(stated or ("size" if _BYTES.search(values.name) else "number")))


def _filter(text: str, reader_for: Callable[[Log], Reader], accepts: Callable[[pl.Series], pl.Series]) -> Filter:
    return Filter(text, partial(_passing, reader_for, accepts), reads_text=True)


def _passing(
    reader_for: Callable[[Log], Reader], accepts: Callable[[pl.Series], pl.Series], log: Log, ids: IdArray
) -> Mask:
    return accepts(reader_for(log)(ids)).fill_null(False).to_numpy(writable=True)
