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


class Targets(NamedTuple):
    """The chance of trouble, and of each of the others if it is trouble. NaN stands for not known."""

    trouble: float
    system_failure: float = math.nan
    grave: float = math.nan
    never_routine: float = math.nan


class Example(NamedTuple):
    text: str
    targets: Targets
    weight: float = 1.0


_KINDS = {
    "exhausted": Targets(1, 1, 1, 1),
    "crash": Targets(1, 1, 1, 1),
    "unreachable": Targets(1, 1, 0, 1),
    "misconfigured": Targets(1, 0.9, 0, 0),  # a request, too, can name a missing file or give a wrong password
    "stalled": Targets(1, 0.85, 0, 0),
    "bug": Targets(1, 0.75, 0, 0),  # bad input raises these as well
    "vague": Targets(1, 0.35, 0, 0),
    "refused": Targets(1, 0, 0, 0),
    "minor": Targets(0.6, 0, 0, 0),
    "calm": Targets(0, 0, 0, 0),  # not NaN, so that a message mistaken for trouble is not also taken for a crash
}
"""By the headings of messages.txt."""
_TROUBLE_LEVELS = ("warn", "warning", "error", "fatal", "critical")
_OPENING = re.compile(r"(?:failed to|unable to|could not|cannot|error(?: while| when| in| on| during)?) (.+)")
_MORE_TROUBLE = re.compile(r"err|fail|exception|invalid|\bno|n ?t\b|\bun|time|miss|\btoo\b|denied|refused|because|due")
_FORMS = 40  # of each written message, which together weigh about as much as the mined ones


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
        *(Example(text, _KINDS["calm"]) for text in neutral),
        *(Example(text, Targets(1), len(neutral) / len(trouble)) for text in trouble),
        *_in_context(written_messages(), neutral, rng),
    ]


def _in_context(written: Mapping[str, list[str]], neutral: Sequence[str], rng: random.Random) -> Iterator[Example]:
    """A real message wraps its point in other words: what was being done, a vague header, and fields."""
    for kind, messages in written.items():
        targets = _KINDS[kind]
        for message in messages:
            for _ in range(_FORMS):
                parts = [message]
                if targets.trouble == 1 and rng.random() < 0.5:
                    parts.insert(0, rng.choice([rng.choice(written["vague"]), f"failed to {rng.choice(neutral)}"]))
                for _ in range(rng.choice([0, 0, 1, 2])):
                    parts.insert(rng.choice([0, len(parts)]), rng.choice(rng.choice([neutral, written["calm"]])))
                yield Example(": ".join(parts), targets)
