"""The usual range of each template's numbers, from a sample of its records."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.parsing.base.quantities import durations
from logscope.parsing.templates.secrets import shareable_template
from logscope.redaction import MASK, secret_spans
from logscope.store.columns import Ids
from logscope.store.log import Log

DURATION = "duration"
_NUMBER = r"^\W*(?:[A-Za-z_.]+[=:])?(\d+(?:\.\d+)?)[A-Za-z%]{0,3}\W*$"
_TEMPLATES = 500  # the busiest
_SAMPLE, _PER_TEMPLATE = 20_000, 300
_LEAST = 5


@dataclass(frozen=True)
class Spread:
    count: float
    low: float
    """The 10th percentile."""
    median: float
    high: float
    """The 90th percentile."""
    most: float


def value_spreads(log: Log, among: Ids, counts: NDArray[np.int64]) -> dict[int, dict[str, Spread]]:
    """By template id: the duration that its records report, and each other number, named by the words around it.

    `counts` says how many records of each template are `among` those given.
    """
    ids = _sample(log, among, counts)
    if not len(ids):
        return {}
    took = durations(log.texts(ids))
    seconds = np.where(took.in_seconds, took.values, np.nan)
    records = pl.DataFrame({"template": log.columns(ids).template, "seconds": seconds}).with_columns(
        sampled=pl.len().over("template")
    )
    value, messages = pl.col("value"), log.messages(ids).str.slice(0, 1000)
    numbers = (
        records.with_columns(word=messages.str.extract_all(r"\S+"))
        .with_columns(place=pl.int_ranges(pl.col("word").list.len()))
        .explode("word", "place")
        .with_columns(value=pl.col("word").str.extract(_NUMBER, 1).cast(pl.Float64, strict=False))
        .filter(*(~value.is_close(pl.col("seconds") * scale) for scale in (1, 1e3, 1e6)))  # the duration itself
    )
    timed = records.with_columns(place=pl.lit(-1, pl.Int64), value="seconds")
    spreads = (
        pl.concat([each.select("template", "place", "sampled", "value") for each in (timed, numbers)])
        .filter(value.is_between(0, 1e12))
        .group_by("template", "place", maintain_order=True)
        .agg(
            pl.col("sampled").first(),
            rising=(value.diff() > 0).mean(),
            count=pl.len(),
            low=value.quantile(0.1),
            median=value.median(),
            high=value.quantile(0.9),
            most=value.max(),
        )
        # Serial numbers and offsets always differ between two runs, and that means nothing.
        .filter(pl.col("count") >= _LEAST, 2 * pl.col("count") >= pl.col("sampled"), pl.col("rising") < 0.9)
        .drop("sampled", "rising")
    )
    found: dict[int, dict[str, Spread]] = {}
    examples = dict(records.select("template", message=messages).unique("template", keep="first").iter_rows())
    words = {number: _public_words(log, number, examples[number]) for number in set(spreads["template"])}
    for template, place, *figures in spreads.iter_rows():
        if name := DURATION if place < 0 else _name(words[template], place):
            found.setdefault(template, {}).setdefault(name, Spread(*figures))
    return found


def _sample(log: Log, among: Ids, counts: NDArray[np.int64]) -> NDArray[np.int64]:
    """Records spread evenly over each busy template, fewer for each where there are many templates."""
    busy = [each for each in np.argsort(-counts, kind="stable")[:_TEMPLATES].tolist() if counts[each] >= _LEAST]
    size = min(_PER_TEMPLATE, _SAMPLE // max(1, len(busy)))
    templates = np.repeat(np.array(busy, np.int64), np.minimum(counts[busy], size))
    evenly = (np.linspace(0, counts[each] - 1, min(counts[each], size)) for each in busy)
    ranks = np.concatenate([[], *evenly]).astype(np.int64)  # among each template's records that are yet to come
    sample = [np.zeros(0, np.int64)]
    for columns in log.column_batches(among):
        here = np.bincount(columns.template, minlength=len(counts))
        due = (ranks >= 0) & (ranks < here[templates])
        order = np.argsort(columns.template.astype(np.min_scalar_type(len(counts))), kind="stable")  # a radix sort
        sample.append(columns.ids[np.sort(order[(np.cumsum(here) - here)[templates[due]] + ranks[due]])])
        ranks -= here[templates]
    return np.concatenate(sample)


def _public_words(log: Log, template_id: int, message: str) -> list[str]:
    """A template's words, masked where one of its messages has a secret, be that a number or a word beside one."""
    template = log.templates.text(template_id)
    words, public = template.split(), set(shareable_template(template, log.templates.originals).split())
    for start, stop in secret_spans(message):
        for place in range(len(message[: start + 1].split()) - 1, min(len(words), len(message[:stop].split()))):
            words[place] = MASK
    return [word if word in public else MASK for word in words]


def _name(words: list[str], place: int) -> str | None:
    if place >= len(words) or "<N>" not in words[place]:
        return None
    return words[place] if "=" in words[place] else " ".join(words[max(0, place - 1) : place + 2])
