"""Turns clues into incidents: which belong together, which came first, and how bad it is."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from logscope.analysis.clues import Clue
from logscope.analysis.findings import Incident, Reason, Severity
from logscope.analysis.markers import Marker
from logscope.analysis.wording import counted, lasting, quote
from logscope.parsing.levels import Level

NEAR_US = 30_000_000
"""Trouble that begins this soon after other trouble is the same incident."""
_CREDIBLE = 0.4  # a weaker clue neither leads an incident that has a better one, nor keeps it going
_LIKELY = 0.5
_RIGHT_BEFORE_US = 5_000_000
_INSTANT_US = 1_000_000
_SUPPORT = 0.3  # detectors often see the same lines, so a second opinion counts for this much
_SHIFT_US = 600_000_000
_AFTER_START_US, _AFTER_CHANGE_US = 120_000_000, 600_000_000
_HABIT = 4  # this many incidents that begin alike
_REPEAT = 0.6  # takes any medium score down to low
_MAX_REASONS = 7
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def _severity_of(score: float) -> Severity:
    return "high" if score >= 0.8 else "medium" if score >= 0.5 else "low"


def group(clues: Iterable[Clue]) -> list[list[Clue]]:
    """One list for each failure, in order of onset."""
    groups: list[list[Clue]] = []
    alone: list[list[Clue]] = []
    reach = -math.inf
    for clue in sorted(clues, key=lambda clue: (clue.start, not _is_line(clue), clue.finding.record)):
        if clue.finding.standalone:
            alone.append([clue])
            continue
        if clue.start > reach:
            groups.append([])
            reach = clue.start + NEAR_US
        groups[-1].append(clue)
        if _credible(clue):
            # A rate that stays changed for hours is no reason to tie together all that happens meanwhile.
            end = clue.end if _is_line(clue) else min(clue.end, clue.start + _SHIFT_US)
            reach = max(reach, end + NEAR_US)
    return groups + alone


def _score_of(clues: Sequence[Clue]) -> float:
    """The strongest clue, raised by other detectors that agree and by other templates in trouble."""
    best, *rest = sorted(clues, key=lambda clue: -clue.finding.score)
    doubt = 1 - best.finding.score
    detectors, templates = {best.finding.detector}, {best.template}
    for clue in rest:
        if clue.finding.count == 1 and clue.finding.record == best.finding.record and _is_line(clue):
            continue  # that one line is both severe and new is a single fact
        if clue.finding.detector not in detectors or (
            clue.template not in templates and len(templates) < 4 and clue.level >= Level.WARNING and _credible(clue)
        ):
            doubt *= 1 - _SUPPORT * clue.finding.score
            detectors.add(clue.finding.detector)
            templates.add(clue.template)
    return 1 - doubt if rest else best.finding.score


def describe(clues: Sequence[Clue], lead: Clue, markers: Sequence[Marker], *, has_time: bool) -> Incident:
    """The incident, apart from what depends on the others and on the present: id, rank and state."""
    core = [lead, *(clue for clue in clues if _credible(clue))]
    shown = _telling(clues, lead)
    start, end = span_of(clues, lead)
    score = _score_of(clues)
    in_source = [clue for clue in core if clue.source == lead.source]
    return Incident(
        id=0,
        rank=0,
        severity=_severity_of(score),
        score=score,
        title=_title(clues, lead),
        source=lead.source,
        line=lead.line,
        first_line=min(clue.first_line for clue in in_source),
        last_line=max(clue.last_line for clue in in_source),
        start=_EPOCH + timedelta(microseconds=start) if has_time else None,
        end=_EPOCH + timedelta(microseconds=end) if has_time else None,
        reasons=tuple(_reason(clue, lead, has_time) for clue in shown),
        record=lead.finding.record,
        first_record=min(clue.first for clue in core),
        last_record=max(clue.last for clue in core),
        evidence=tuple(dict.fromkeys(clue.text for clue in shown)),
        context=_context(markers, lead) if has_time and not lead.finding.standalone else None,
        findings=tuple(clue.finding for clue in clues),
    )


def discount_repeats(incidents: Iterable[tuple[Incident, Sequence[Clue], Clue]]) -> Iterator[Incident]:
    """Of many that begin with one event, a medium one becomes low if stronger ones hold all its kinds of trouble."""
    alike: dict[tuple[int, Level], list[tuple[Incident, Sequence[Clue]]]] = {}
    for incident, clues, lead in incidents:
        if lead.finding.standalone or lead.finding.whole_source or lead.level == Level.CRITICAL:
            yield incident
        else:
            alike.setdefault((lead.template, lead.level), []).append((incident, clues))
    for repeats in alike.values():
        told: set[int] = set()
        for incident, clues in sorted(repeats, key=lambda each: -each[0].score):
            templates = {clue.template for clue in clues if _credible(clue)}
            if len(repeats) >= _HABIT and incident.severity == "medium" and told and templates <= told:
                first, *rest = incident.reasons
                first = replace(first, text=f"{first.text}; one of {len(repeats):,} incidents that begin this way")
                incident = replace(incident, score=incident.score * _REPEAT, severity="low", reasons=(first, *rest))
            told |= templates
            yield incident


def span_of(clues: Sequence[Clue], lead: Clue) -> tuple[int, int]:
    return lead.start, max(clue.end for clue in clues if clue is lead or _credible(clue))


def _credible(clue: Clue) -> bool:
    return clue.finding.score >= _CREDIBLE and not clue.finding.supporting


def _is_line(clue: Clue) -> bool:
    """Whether a line itself says it, so that its time is exact."""
    return clue.finding.start is None


def _is_absence(clue: Clue) -> bool:
    finding = clue.finding
    return finding.seen is not None and finding.expected is not None and finding.seen < finding.expected


def _beside(estimate: Clue, other: Clue) -> bool:
    """Whether another clue of its source begins within the doubt about an estimated onset."""
    doubt = max(NEAR_US, min(estimate.end - estimate.start, _SHIFT_US) // 4)
    return other.source == estimate.source and other.start - estimate.start <= doubt


def lead_of(clues: Sequence[Clue]) -> Clue:
    """Causes come first. But a line that says what happened beats a silence or a shift beside it in its source."""
    credible = [clue for clue in clues if _credible(clue)]
    if not credible:
        return max(clues, key=lambda clue: (not clue.finding.supporting, clue.finding.score))
    # A clue that is only worth a look leads a likely fault only if it comes right before it.
    likely = next((clue for clue in credible if clue.finding.score >= _LIKELY), credible[0])
    credible = [clue for clue in credible if clue.start >= likely.start - _RIGHT_BEFORE_US]
    lines = [clue for clue in credible if _is_line(clue)]
    # An estimate leads a line only if it is clearly earlier, likely a fault, and its own source says nothing of it.
    estimates = [
        clue
        for clue in credible
        if not lines
        or (
            clue.start < lines[0].start - _INSTANT_US
            and clue.finding.score >= _LIKELY
            and not any(_beside(clue, line) for line in lines)
        )
    ]
    if estimates:  # the clearest of the first; what went missing was mostly displaced by the rest
        first_ones = (clue for clue in estimates if _beside(estimates[0], clue))
        return max(
            first_ones, key=lambda clue: (clue.finding.whole_source or not _is_absence(clue), clue.finding.score)
        )
    first = lines[0]
    # Lines of one instant tell of one event, and their order says little. A far graver one tells it best.
    graver = (
        clue
        for clue in lines
        if clue.source == first.source
        and clue.start - first.start < _INSTANT_US
        and clue.level > first.level
        and clue.finding.score >= 0.8
    )
    first = next(graver, first) if first.level < Level.ERROR else first
    same_record = (clue for clue in lines if clue.finding.record == first.finding.record)
    return max(same_record, key=lambda clue: (clue.finding.title is not None, clue.finding.score))


def _telling(clues: Sequence[Clue], lead: Clue) -> list[Clue]:
    """The lead, the first lines that followed, the best of each detector, then other templates; as they happened."""
    least = min(0.3, lead.finding.score)
    others = [
        clue
        for clue in clues
        if clue is not lead and clue.finding.score >= least and (clue.end >= lead.start or _credible(clue))
    ]
    by_score = sorted(others, key=lambda clue: -clue.finding.score)
    chosen = [lead]
    for clue in sorted((clue for clue in others if _is_line(clue)), key=lambda clue: clue.start):
        if len(chosen) < 4 and _credible(clue) and all(clue.template != each.template for each in chosen):
            chosen.append(next(each for each in by_score if each.finding.record == clue.finding.record))
    for clue in by_score:
        if all(clue.finding.detector != each.finding.detector for each in chosen):
            chosen.append(clue)
    for clue in by_score:
        alike = sum(clue.finding.detector == each.finding.detector for each in chosen)
        if len(chosen) < _MAX_REASONS and alike < 3 and all(clue.template != each.template for each in chosen):
            chosen.append(clue)
    return [lead, *sorted(chosen[1:], key=lambda clue: (clue.finding.record != lead.finding.record, clue.start))]


def _reason(clue: Clue, lead: Clue, has_time: bool) -> Reason:
    finding = clue.finding
    text = finding.reason
    subject, _, rest = text.rpartition(": ")
    if finding.record == lead.finding.record and subject and (lead.finding.title or "").endswith(subject):
        text = rest  # the title has just said it
    where = [f"in {clue.source}"] if clue.source != lead.source and clue.source not in text else []
    if has_time and clue.start - lead.start >= 2_000_000:
        where.append(f"{lasting((clue.start - lead.start) / 1e6)} later")
    return Reason(finding.detector, f"{text} ({', '.join(where)})" if where else text, finding.expected, finding.seen)


def _title(clues: Sequence[Clue], lead: Clue) -> str:
    title = lead.finding.title or (quote(lead.text) if lead.finding.standalone else lead.finding.reason)
    errors: dict[tuple[int, str], int] = {}
    for clue in clues:
        if clue.level >= Level.ERROR and clue.template != lead.template and not clue.finding.whole_source:
            key = clue.template, clue.finding.detector
            errors[key] = errors.get(key, 0) + clue.finding.count
    by_template = {template: count for (template, _), count in sorted(errors.items(), key=lambda item: item[1])}
    if not by_template:
        return title
    return f"{title}, then {counted(sum(by_template.values()), 'more error' if lead.level >= Level.ERROR else 'error')}"


def _context(markers: Sequence[Marker], lead: Clue) -> str | None:
    """The latest change before the onset. A deploy says more than the start that it causes."""
    recent = [
        each
        for each in markers
        if each.record < lead.first
        and 0 <= lead.start - each.time <= (_AFTER_START_US if each.label == "start" else _AFTER_CHANGE_US)
    ]
    if not recent:
        return None
    marker = max(recent, key=lambda each: each.time + (60_000_000 if each.label != "start" else 0))
    return f"{lasting((lead.start - marker.time) / 1e6)} after a {marker.label} in {marker.source}: {marker.text}"
