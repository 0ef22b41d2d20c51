"""Findings, which detectors report, and the incidents that they are grouped into."""

from collections.abc import Hashable
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Literal, get_args

from logscope.analysis.account import Account, Routine
from logscope.errors import Notice, standing

if TYPE_CHECKING:
    from logscope.store.marks.decisions import Decision

Severity = Literal["low", "medium", "high"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
_LIKELY = 0.6  # clearly more probable than all the other suspects together


@dataclass(frozen=True)
class Finding:
    """One detector's claim about some records.

    Scores compare across detectors: about 0.3 is worth a look, 0.5 is likely a fault, and 0.8 is a failure.
    """

    record: int
    """The id of the record to read first."""
    score: float
    reason: str
    """Expected against seen, in the log's own words and numbers."""
    first: int | None = None
    """The first and last record ids of the flagged window. Both default to `record`."""
    last: int | None = None
    line: int | None = None
    """The line to read first, where that lies inside the record."""
    title: str | None = None
    expected: float | None = None
    seen: float | None = None
    key: Hashable | None = None
    """A later finding of the same detector and key replaces this one, and a score of 0 withdraws it."""
    standalone: bool = False
    """If true, it becomes a separate incident at this line, ranked by this score alone."""
    supporting: bool = False
    """Weak evidence, such as a pause. It adds to an incident, but never becomes the incident's line."""
    start: int | None = None
    """For a change that no one line shows, such as a silence: when it had clearly begun, on the log's clock."""
    end: int | None = None
    """When it was last true, if that is later than the record `last`."""
    count: int = 1
    """How many records like `record` it covers."""
    whole_source: bool = False
    """It is about the source, not about what `record` says, so marking that template as expected does not hide it."""
    detector: str = ""
    """Filled in by the engine."""
    entities: tuple[str, ...] = ()
    """The services or hosts that it holds at fault. They become suspects, whether or not they left a log."""


@dataclass(frozen=True)
class Suspect:
    """A service or host in which a failure may have started."""

    name: str
    """In lower case, without port, domain, pod suffix or extension."""
    reason: str
    probability: float | None = None
    """That the failure started in it. None where no model has judged that."""

    @property
    def is_likely(self) -> bool:
        """Otherwise it is only a candidate."""
        return self.probability is None or self.probability >= _LIKELY


@dataclass(frozen=True)
class Reason:
    detector: str
    text: str
    expected: float | None = None
    seen: float | None = None


@dataclass(frozen=True)
class Incident:
    """Findings that belong together, with the one line to read first."""

    id: int
    """Stays the same while a tail updates the incident."""
    rank: int
    severity: Severity
    score: float
    title: str
    source: str
    line: int
    first_line: int
    last_line: int
    start: datetime | None
    end: datetime | None
    reasons: tuple[Reason, ...]
    record: int
    first_record: int
    last_record: int
    evidence: tuple[str, ...] = ()
    """The text of the lines that matter, kept even if they age out of the log."""
    context: str | None = None
    """A start, deploy or reload just before the onset."""
    recovered: bool | None = None
    """None where the log does not say."""
    open: bool = False
    """Still going on in a tail."""
    findings: tuple[Finding, ...] = ()
    suspects: tuple[Suspect, ...] = ()
    """Likeliest first. A build log has none, nor has the log of one service that blames no other."""
    account: Account | None = None
    """Only the first incidents of a report have one, and those of a build log have none."""
    decisions: tuple["Decision", ...] = ()
    """What the user has concluded about it, oldest first. A dismissal on a listed incident has lapsed."""

    @property
    def by_user(self) -> tuple[str, ...]:
        """The kinds of its `decisions`: `cause`, `suspect`, `title`, `split`, `merge` and `dismissal`."""
        return tuple(dict.fromkeys(each.kind for each in self.decisions))

    @property
    def dismissal_reason(self) -> str:
        return next((each.text for each in reversed(self.decisions) if each.kind == "dismissal"), "")

    @property
    def is_concluded(self) -> bool:
        """Whether the user has said what happened."""
        return not {"cause", "suspect", "title"}.isdisjoint(self.by_user)

    @property
    def headline(self) -> str:
        return self.account.headline if self.account else self.title


@dataclass(frozen=True)
class Report:
    records: int
    incidents: tuple[Incident, ...]
    notices: tuple[Notice, ...] = ()
    routine: Routine | None = None
    """The errors and warnings that were ignored. Of a long log, only those near its end."""
    learning: bool = False
    """A tail has yet to see enough of the log to know which errors are routine."""
    dismissed: tuple[Incident, ...] = ()
    """Those that the user has dismissed, which are not among `incidents`."""

    @property
    def complete(self) -> bool:
        """Whether all input was read, and every plugin and detector finished. If not, `notices` says why."""
        return not any(notice.unreadable or notice.unfinished for notice in standing(self.notices))
