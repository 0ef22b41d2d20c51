"""The messages to learn from: mined log statements, written ones, and combinations of the two."""

import lzma
import math
import random
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib import resources
from pathlib import Path
from typing import NamedTuple

import polars as pl

from logscope.api import LogscopeError


class Example(NamedTuple):
    text: str
    trouble: float
    system: float
    """If it is trouble, the chance that the system failed. NaN where that is not known."""
    weight: float


# For each heading of messages.txt: whether it is trouble, and if so whether the system failed.
_KINDS = {
    "exhausted": (1.0, 1.0),
    "unreachable": (1.0, 1.0),
    "crash": (1.0, 1.0),
    "misconfigured": (1.0, 0.9),  # a request, too, can name a missing file or give a wrong password
    "stalled": (1.0, 0.85),
    "bug": (1.0, 0.75),  # bad input raises these as well
    "vague": (1.0, 0.35),
    "refused": (1.0, 0.0),
    "minor": (0.6, 0.0),
    "calm": (0.0, 0.0),
}
_TROUBLE_LEVELS = ("warn", "warning", "error", "fatal", "critical")
_OPENING = re.compile(r"(?:failed to|unable to|could not|cannot|error(?: while| when| in| on| during)?) (.+)")
_MORE_TROUBLE = re.compile(r"err|fail|exception|invalid|\bno|n ?t\b|\bun|time|miss|\btoo\b|denied|refused|because|due")
_FORMS = 20  # of each written message, which together weigh about half as much as the mined ones


def read_statements(paths: Iterable[Path]) -> tuple[list[str], list[str]]:
    """The distinct calm statements and those of trouble, from QuLog's CSV files and ADLILog's text files."""
    calm: set[str] = set()
    trouble: set[str] = set()
    for path in paths:
        try:
            data = lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
            if ".csv" in path.suffixes:
                table = pl.read_csv(data, columns=["static_text", "log_level"], infer_schema=False).drop_nulls()
                for text, level in table.select("static_text", "log_level").iter_rows():
                    (trouble if level.lower() in _TROUBLE_LEVELS else calm).add(text)
            else:
                trouble.update(line.removeprefix("anomaly ") for line in data.decode(errors="replace").splitlines())
        except OSError as error:
            raise LogscopeError(f"Cannot read {path}: {error.strerror}.") from error
        except (lzma.LZMAError, pl.exceptions.PolarsError) as error:
            raise LogscopeError(f"{path} is damaged, or lacks the columns static_text and log_level.") from error
    return sorted(calm - trouble), sorted(trouble - calm)


def written_messages() -> dict[str, list[str]]:
    text = resources.files(__package__).joinpath("messages.txt").read_text(encoding="utf-8")
    _, *parts = re.split(r"^\[(\w+)\]$", text, flags=re.MULTILINE)
    return {kind: re.split(r" \| |\n", body.strip()) for kind, body in zip(parts[::2], parts[1::2], strict=True)}


def examples(calm: Sequence[str], trouble: Sequence[str], rng: random.Random) -> list[Example]:
    # Most statements of trouble come from projects that gave no calm ones, so a project's own nouns would look like
    # trouble. What is left of "failed to load the cart" without its opening shows that they are not.
    actions = [
        found[1] for text in trouble if (found := _OPENING.fullmatch(text)) and not _MORE_TROUBLE.search(found[1])
    ]
    neutral = [*calm, *actions]
    return [
        *(Example(text, 0.0, math.nan, 1.0) for text in neutral),
        *(Example(text, 1.0, math.nan, len(neutral) / len(trouble)) for text in trouble),
        *_in_context(written_messages(), neutral, rng),
    ]


def _in_context(written: Mapping[str, list[str]], neutral: Sequence[str], rng: random.Random) -> Iterator[Example]:
    """A real message wraps its point in other words: what was being done, a vague header, and fields."""
    for kind, messages in written.items():
        trouble, system = _KINDS[kind]
        for message in messages:
            for _ in range(_FORMS):
                parts = [message]
                if trouble == 1 and rng.random() < 0.5:
                    parts.insert(0, rng.choice([rng.choice(written["vague"]), f"failed to {rng.choice(neutral)}"]))
                for _ in range(rng.choice([0, 0, 1, 2])):
                    parts.insert(rng.choice([0, len(parts)]), rng.choice(rng.choice([neutral, written["calm"]])))
                yield Example(": ".join(parts), trouble, system if trouble else math.nan, 1.0)
