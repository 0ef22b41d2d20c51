"""What normal looks like: counts and values by template, taken from a log or from a saved profile."""

import json
import math
import os
import threading
from collections import Counter, defaultdict
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from logscope.analysis.baseline.trail import Trail
from logscope.analysis.baseline.value_ranges import Spread, value_spreads
from logscope.atomic_write import write_atomically
from logscope.errors import LogscopeError
from logscope.parsing.base.levels import Level
from logscope.parsing.templates.matching import TemplateMatcher
from logscope.parsing.templates.secrets import shareable_template
from logscope.parsing.templates.table import MASKING_VERSION, Templates
from logscope.parsing.templates.value_slots import KNOWN_MASKINGS
from logscope.store.columns import Ids
from logscope.store.earlier_templates import EarlierTemplates, Links
from logscope.store.events import LEVELS_PER_TEMPLATE, event_level, event_template
from logscope.store.log import Log

VERSION = 1
_MAGIC = "logscope_profile"
_MAX_BYTES = 256 << 20
_MATCHING = threading.Lock()  # detectors run side by side


@dataclass(frozen=True)
class Usual:
    """One template in a baseline."""

    template: str
    """With its secrets masked, since profiles get shared."""
    counts: tuple[int, ...]
    """By level."""
    values: dict[str, Spread] = field(default_factory=dict)


class Baseline:
    def __init__(
        self, usual: list[Usual], seconds: float, until: int | None = None, masking: int = MASKING_VERSION
    ) -> None:
        self.usual, self.masking = usual, masking
        self.seconds = seconds
        """The time that it covers, or 0 if its log has none."""
        self.until = until
        """If it is a part of the log under study, the time up to which that log is taken as healthy."""
        self.template_ids: list[int] = []
        """If it was taken from a log, the id there of each entry of `usual`."""
        self.trail: Trail | None = None
        """If it was taken from a separate log with request ids. A profile does not keep it."""
        # The extra row of zeros is what index -1, an unknown template, reads.
        self._counts = np.array([*(each.counts for each in usual), (0,) * LEVELS_PER_TEMPLATE], dtype=np.int64)
        self.records = int(self._counts.sum())
        self.one_offs = int((self._counts.sum(axis=1) == 1).sum())
        self._matchers: WeakKeyDictionary[Templates, TemplateMatcher] = WeakKeyDictionary()
        self._earlier: EarlierTemplates | None = None
        self._restated: tuple[Links, Baseline] | None = None

    @classmethod
    def from_log(cls, log: Log, ids: Ids = None) -> Self:
        held = log.ids if ids is None else ids
        counts, times = np.zeros((len(log.templates), LEVELS_PER_TEMPLATE), np.int64), []
        for columns in log.column_batches(held):
            np.add.at(counts.reshape(-1), columns.event, 1)
            times += [int(columns.time.min()), int(columns.time.max())]
        values = value_spreads(log, held, counts.sum(axis=1))
        alike: dict[str, list[int]] = {}  # templates that differ only in a secret are one
        for number in np.flatnonzero(counts.any(axis=1)).tolist():
            alike.setdefault(shareable_template(log.templates.text(number), log.templates.originals), []).append(number)
        present = [max(numbers, key=lambda number: counts[number].sum()) for numbers in alike.values()]
        usual = [
            Usual(text, tuple(counts[numbers].sum(axis=0).tolist()), values.get(main, {}))
            for main, (text, numbers) in zip(present, alike.items(), strict=True)
        ]
        if usual and log.has_time:
            baseline = cls(usual, (max(times) - min(times)) / 1e6, None if ids is None else max(times))
        else:
            baseline = cls(usual, 0.0)
        baseline.template_ids = present
        return baseline

    def restated(self, log: Log) -> "Baseline":
        """This baseline in the templates that a log has now, if it was stored with those of masking version 1."""
        if self.masking == MASKING_VERSION:
            return self
        self._earlier = self._earlier or EarlierTemplates([each.template for each in self.usual], self._counts[:-1])
        links = self._earlier.links(log)
        if self._restated is None or self._restated[0] is not links:
            baseline = Baseline(_restate(self.usual, links, log.templates), self.seconds)
            baseline.one_offs = self.one_offs
            self._restated = links, baseline
        return self._restated[1]

    def match(self, templates: Templates) -> NDArray[np.int32]:
        """For each template id, its index in `usual`, or -1."""
        with _MATCHING:
            return self._matcher(templates).match(templates)

    def knows(self, templates: Templates) -> NDArray[np.bool_]:
        return self.match(templates) >= 0

    def counts(self, templates: Templates, events: NDArray[np.integer]) -> NDArray[np.int64]:
        """How often the baseline holds each of these events."""
        return np.asarray(self.recount(templates)[0][event_template(events), event_level(events)])

    def recount(self, templates: Templates) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Counts by level: for each template id, and for each entry of `usual` less what the log pools as free text."""
        with _MATCHING:
            return self._matcher(templates).recount(templates, self._counts)

    def _matcher(self, templates: Templates) -> TemplateMatcher:
        if templates not in self._matchers:
            self._matchers[templates] = TemplateMatcher([each.template for each in self.usual], self.masking)
        return self._matchers[templates]

    def save(self, path: str | os.PathLike[str]) -> None:
        profile = {
            _MAGIC: VERSION,
            "masking": self.masking,
            "seconds": self.seconds,
            "templates": [asdict(each) for each in self.usual],
        }
        write_atomically(Path(path), json.dumps(profile, separators=(",", ":")).encode() + b"\n")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        again = "Make it again with `logscope baseline`."
        try:
            if os.path.getsize(path) > _MAX_BYTES:
                raise LogscopeError(f"The profile {path} is larger than {_MAX_BYTES >> 20} MB. {again}")
            profile = json.loads(Path(path).read_bytes())
            if profile[_MAGIC] > VERSION:
                raise LogscopeError(f"The profile {path} is from a newer logscope. Upgrade to read it.")
            if profile["masking"] not in KNOWN_MASKINGS:
                raise LogscopeError(f"The profile {path} is from a logscope that masks messages differently. {again}")
            usual = [_read_usual(entry) for entry in profile["templates"]]
            return cls(usual, _size(profile["seconds"]), masking=profile["masking"])
        except OSError as error:
            raise LogscopeError(f"Cannot read {path}: {error.strerror}.") from error
        except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError) as error:
            raise LogscopeError(f"The profile {path} is damaged. {again}") from error


def _restate(usual: list[Usual], links: Links, templates: Templates) -> list[Usual]:
    """Each stored count is shared among the events that its records are now, in proportion to their size."""
    totals: dict[tuple[int, int], float] = defaultdict(float)
    for link in links.links:
        totals[link.stored, link.stored_level] += link.records
    counts: dict[str, list[float]] = defaultdict(lambda: [0.0] * LEVELS_PER_TEMPLATE)
    values: dict[str, dict[str, Spread]] = {}
    stored_counts = np.array([each.counts for each in usual], np.int64)
    for number, stand_in in links.stand_ins.items():
        levels = [level for level in range(LEVELS_PER_TEMPLATE) if (stand_in, level) in totals]
        stored_counts[stand_in, levels] += stored_counts[number, levels]
    linked_level = {link.stored: link.stored_level for link in sorted(links.links, key=lambda link: link.records)}
    for number, each in enumerate(usual):
        for level, count in enumerate(each.counts):
            if not count or (number, level) in totals or number in links.absorbed:
                continue
            if level == Level.NONE and number in linked_level:  # its level was not read then, and is now
                stored_counts[number, linked_level[number]] += count
            else:
                counts[each.template][level] += count
                values[each.template] = each.values
    heirs = Counter(stored for stored, _ in {(link.stored, link.template) for link in links.links})
    for link in sorted(links.links, key=lambda link: link.records):
        text, before = templates.text(link.template), usual[link.stored]
        share = link.records / totals[link.stored, link.stored_level]
        counts[text][link.level] += int(stored_counts[link.stored, link.stored_level]) * share
        # The values of all routes together say nothing of what is usual for one.
        values[text] = before.values if heirs[link.stored] == 1 else {}
    return [
        Usual(
            shareable_template(text, templates.originals),
            tuple(max(round(count), int(count > 0)) for count in by_level),
            values[text],
        )
        for text, by_level in counts.items()
    ]


def is_profile(path: str | os.PathLike[str]) -> bool:
    """Looks only into plain files, since looking into a pipe would use it up."""
    try:
        if not os.path.isfile(path):
            return False
        with open(path, "rb") as file:
            return file.read(64).lstrip(b"\xef\xbb\xbf{ \t\r\n").startswith(f'"{_MAGIC}"'.encode())
    except OSError:
        return False


def _read_usual(entry: Any) -> Usual:
    counts = tuple(int(_size(count)) for count in entry["counts"])
    if not isinstance(entry["template"], str) or len(counts) != LEVELS_PER_TEMPLATE or not any(counts):
        raise ValueError(entry)
    entry["template"].encode()  # JSON can spell half a surrogate pair, which no log text holds
    values = {name: Spread(**{k: _size(v) for k, v in spread.items()}) for name, spread in entry["values"].items()}
    return Usual(entry["template"], counts, values)


def _size(value: float) -> float:
    if not math.isfinite(value) or not 0 <= value < 1e13:
        raise ValueError(value)
    return value
