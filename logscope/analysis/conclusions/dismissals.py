"""A dismissal covers what the user saw, and nothing more. It lapses when the incident lasts, spreads or gets worse."""

import numpy as np

from logscope.analysis.conclusions.identity import decide, has_finding_of
from logscope.analysis.findings import SEVERITIES, Incident
from logscope.analysis.ranking.parameters import CREDIBLE_SCORE
from logscope.parsing.base.batch import Flag
from logscope.store.log import Log
from logscope.store.marks.anchors import digest_of, places_of
from logscope.store.marks.decisions import Decision, Seen
from logscope.store.query.search import IdArray

_LINES_AROUND = 100  # of a line without a stamp, which must all be unchanged
_RECORDS_AROUND = 20_000  # how far to look for those among other sources' records
_SLACK_SECONDS = 1.0  # the start of a silence or a surge is an estimate


def dismissal_of(log: Log, incident: Incident, reason: str) -> Decision:
    record = decide(log, "dismissal", incident).record
    records = [incident.first_record, incident.last_record, *(each.record for each in incident.findings)]
    columns, lines, digest = log.columns(np.array([record])), (0, 0), ""
    if not log.has_time or columns.flags[0] & Flag.NO_STAMP.value:
        line = int(columns.line[0])
        near = log.columns(_same_source(log, record, (line - _LINES_AROUND, line + _LINES_AROUND))).line
        lines = int(near.min()), int(near.max())
        digest = _digest(log, record, lines)
    seen = Seen(incident.severity, _seconds(incident), tuple(sorted(_places(log, records))), lines, digest)
    first = max(min(records), log.ids.start)
    return decide(log, "dismissal", incident, text=reason, first=first, last=max(records), seen=seen)


def is_same_run(log: Log, dismissal: Decision) -> bool:
    """False for a later run of a job that happens to print the same line in the same place."""
    seen = dismissal.seen
    return seen is not None and (not seen.digest or seen.digest == _digest(log, dismissal.record, seen.lines))


def still_covers(log: Log, dismissal: Decision, incident: Incident) -> bool:
    seen = dismissal.seen
    if seen is None or dismissal.last is None or not has_finding_of(incident, dismissal):
        return False
    credible = [each.record for each in incident.findings if each.score >= CREDIBLE_SCORE]
    records = [incident.first_record, incident.last_record, *credible]
    return (
        seen.severity in SEVERITIES[SEVERITIES.index(incident.severity) :]
        and _seconds(incident) <= seen.seconds + _SLACK_SECONDS
        and (dismissal.first or 0) <= max(min(records), log.ids.start)
        and max(records) <= dismissal.last
        and _places(log, credible).issubset(seen.places)
    )


def _places(log: Log, records: list[int]) -> set[str]:
    places, held = places_of(log), np.array([each for each in records if each in log.ids], np.int64)
    return {places[source] for source in log.columns(held).source.tolist()}


def _seconds(incident: Incident) -> float:
    return (incident.end - incident.start).total_seconds() if incident.start and incident.end else 0.0


def _same_source(log: Log, record: int, lines: tuple[int, int]) -> IdArray:
    near = log.columns(range(record - _RECORDS_AROUND, record + _RECORDS_AROUND))
    source = log.columns(np.array([record])).source[0]
    return np.compress((near.source == source) & (near.line >= lines[0]) & (near.line <= lines[1]), near.ids)


def _digest(log: Log, record: int, lines: tuple[int, int]) -> str:
    return digest_of("\n".join(log.texts(_same_source(log, record, lines))))
