"""The lanes, the chain of blame and the error groups, for the reports that show them. Each text here is shareable."""

from dataclasses import dataclass, replace

import numpy as np

from logscope.analysis.overview.chains import Chain, names_in
from logscope.analysis.overview.errors import ErrorKind, errors_of
from logscope.analysis.overview.lanes import Lane, lanes_of
from logscope.analysis.overview.stretch import columns_of
from logscope.analysis.overview.survey import survey
from logscope.parsing.time.zones import to_datetime
from logscope.reports.context_secrets import secrets_in_quotes, without
from logscope.reports.incidents.content import ReportContent, period
from logscope.reports.sanitize import shareable
from logscope.store.query.histogram import Timeline
from logscope.wording import clipped

_MAX_CHAINS = 10
_MAX_ERRORS = 20
_TREND_COLUMNS = 16
_TEXT_CHARACTERS = 300


@dataclass(frozen=True)
class LaneRow:
    lane: Lane
    """For its numbers only. Its texts are not shareable."""
    name: str
    note: str
    """How much it is suspected, or whom it blames."""


@dataclass(frozen=True)
class ChainRow:
    names: list[str]
    reason: str
    """That of the last link."""
    culprit: str | None


@dataclass(frozen=True)
class ErrorRow:
    kind: ErrorKind
    """For its numbers only, as above."""
    text: str
    frame: str
    services: list[str]
    place: str
    when: str


class Overview:
    """The lanes and chains are about the first incident. The log must hold a record."""

    def __init__(self, content: ReportContent, columns: int) -> None:
        self._content, log, incidents = content, content.log, content.report.incidents
        surveyed = survey(log, incidents, incidents[0] if incidents else None)
        self.failure = surveyed.failure
        self.is_cropped = surveyed.stretch != surveyed.whole
        """Whether the lanes and trends show only the stretch of the log that matters."""
        self.axis = replace(surveyed.stretch, width=columns)
        self.lanes, self.chains = list[LaneRow](), list[ChainRow]()
        if len(surveyed.names) > 1:
            found = lanes_of(surveyed, self.axis)
            culprit = next((lane.name for lane in found.lanes if lane.is_culprit), None)
            self.lanes = [self._lane_row(lane) for lane in found.lanes]
            self.chains = [self._chain_row(chain, culprit) for chain in found.chains[:_MAX_CHAINS]]
        errors = errors_of(surveyed, replace(surveyed.stretch, width=_TREND_COLUMNS))
        self.errors = [self._error_row(kind) for kind in errors.kinds[:_MAX_ERRORS]]
        self.more_errors = len(errors.kinds) - len(self.errors) + errors.omitted

    def label(self, share: float) -> str:
        """The time or line so far along the axis."""
        log = self._content.log
        return self._content.axis_label(Timeline(log, self.axis, log.ids, np.zeros((3, 0), np.int64)), share)

    @property
    def period(self) -> str:
        log, axis = self._content.log, self.axis
        return period(log, to_datetime(axis.start), to_datetime(axis.start + axis.span - 1)) if log.has_time else ""

    @property
    def failure_columns(self) -> range:
        return columns_of(self.failure, self.axis) if self.failure else range(0)

    def _shareable(self, text: str) -> str:
        return shareable(text, self._content.mask)

    def _lane_row(self, lane: Lane) -> LaneRow:
        callees = ", ".join(self._shareable(each.callee) for each in lane.blames)
        note = " ".join(filter(None, [lane.standing, callees and f"→ {callees}"]))
        return LaneRow(lane, self._shareable(lane.name), note)

    def _chain_row(self, chain: Chain, culprit: str | None) -> ChainRow:
        names = [self._shareable(name) for name in names_in(chain)]
        return ChainRow(names, self._shareable(chain[-1].reason), culprit and self._shareable(culprit))

    def _error_row(self, kind: ErrorKind) -> ErrorRow:
        log, example = self._content.log, kind.example
        # The rest of the record, or a line above it, may show that a word of these is a secret.
        quoted = [replace(example, text=text) for text in (kind.text, kind.frame) if text]
        secrets = secrets_in_quotes(log, quoted) if self._content.mask else []
        text, frame = (self._shareable(without(secrets, each)) for each in (kind.text, kind.frame))
        first, last = log.columns(np.array([kind.first, kind.last])).time.tolist()
        return ErrorRow(
            kind,
            clipped(text, _TEXT_CHARACTERS) if self._content.mask else text,
            frame,
            [self._shareable(name) for name in kind.services],
            self._shareable(f"{example.source}:{example.line}"),
            period(log, to_datetime(first), to_datetime(last)) if kind.is_dated else "",
        )


def overview_of(content: ReportContent, columns: int) -> Overview | None:
    return Overview(content, columns) if len(content.log) else None
