"""Words an incident: its title, its reasons, and the deploy or restart that came before it."""

from collections.abc import Sequence
from dataclasses import replace

from logscope.analysis.findings import Incident, Reason
from logscope.analysis.ranking.changes import Change
from logscope.analysis.ranking.join import JoinedGroups
from logscope.analysis.ranking.lead import is_clearest
from logscope.analysis.ranking.located import LocatedFinding
from logscope.analysis.ranking.parameters import (
    AFTER_CHANGE_US,
    AFTER_START_US,
    CHANGE_PREFERENCE_US,
    LEAST_DELAY_SHOWN_US,
    MAX_OPENING_REASONS,
    MAX_REASONS,
    MAX_REASONS_PER_DETECTOR,
    SECOND_US,
    WORTH_SHOWING_SCORE,
)
from logscope.analysis.ranking.score import joint_score, severity_of
from logscope.parsing.base.levels import Level
from logscope.parsing.time.zones import to_datetime
from logscope.wording import counted, lasting, quote


def describe(joined: JoinedGroups, changes: Sequence[Change], *, has_time: bool) -> Incident:
    """The incident, apart from what depends on the others and on the present: id, rank, state and kept findings."""
    deciding = joined.deciding()
    lead, core = deciding[0].lead, [each for group in deciding for each in group.core]
    in_source = [each for each in core if each.source == lead.source]
    start, end = span_of(joined)
    score = joint_score(joined.groups)
    shown, reasons = [], []
    for group in sorted(joined.groups, key=lambda group: group.lead is not lead):
        own = _reasons_to_show(group.findings, group.lead)
        first, *rest = (_reason(each, lead, has_time) for each in own)
        if group.repeats:
            first = replace(first, text=f"{first.text}; one of {group.repeats:,} incidents that begin this way")
        shown += own
        reasons += [first, *rest]
    return Incident(
        id=0,
        rank=0,
        severity=severity_of(score),
        score=score,
        title=_title([each for group in deciding for each in group.findings], lead),
        source=lead.source,
        line=lead.line,
        first_line=min(each.first_line for each in in_source),
        last_line=max(each.last_line for each in in_source),
        start=to_datetime(start) if has_time else None,
        end=to_datetime(end) if has_time else None,
        reasons=tuple(reasons),
        record=lead.finding.record,
        first_record=min(each.first for each in core),
        last_record=max(each.last for each in core),
        evidence=tuple(dict.fromkeys(each.text for each in shown)),
        context=_context(changes, lead) if has_time and not lead.finding.standalone else None,
    )


def span_of(joined: JoinedGroups) -> tuple[int, int]:
    """When the failure began and when it was last seen."""
    deciding = joined.deciding()
    core = [each for group in deciding for each in group.core]
    best = max(each.finding.score for each in core)
    errors = (each.start for each in core if each.cause is not None and is_clearest(each.finding.score, best))
    return min((deciding[0].lead.start, *errors)), max(each.end for each in core)


def _reasons_to_show(findings: Sequence[LocatedFinding], lead: LocatedFinding) -> list[LocatedFinding]:
    """Chooses the lead, the first lines after it, the best of each detector, and then other templates.

    The lead is returned first, and the rest in order of time.
    """
    least = min(WORTH_SHOWING_SCORE, lead.finding.score)
    others = [
        each
        for each in findings
        if each is not lead and each.finding.score >= least and (each.end >= lead.start or each.is_credible)
    ]
    by_score = sorted(others, key=lambda each: -each.finding.score)
    chosen = [lead]

    def has_new_template(candidate: LocatedFinding) -> bool:
        return all(candidate.template != each.template for each in chosen)

    def chosen_of_its_detector(candidate: LocatedFinding) -> int:
        return sum(candidate.finding.detector == each.finding.detector for each in chosen)

    for line in sorted((each for each in others if each.is_line), key=lambda each: each.start):
        if len(chosen) < MAX_OPENING_REASONS and line.is_credible and has_new_template(line):
            chosen.append(next(each for each in by_score if each.finding.record == line.finding.record))
    for each in by_score:
        if not chosen_of_its_detector(each):
            chosen.append(each)
    for each in by_score:
        has_room = len(chosen) < MAX_REASONS and chosen_of_its_detector(each) < MAX_REASONS_PER_DETECTOR
        if has_room and has_new_template(each):
            chosen.append(each)
    return [lead, *sorted(chosen[1:], key=lambda each: (each.finding.record != lead.finding.record, each.start))]


def _reason(located: LocatedFinding, lead: LocatedFinding, has_time: bool) -> Reason:
    finding = located.finding
    text = finding.reason
    subject, _, rest = text.rpartition(": ")
    if finding.record == lead.finding.record and subject and (lead.finding.title or "").endswith(subject):
        text = rest  # the title already names the subject
    where = [f"in {located.source}"] if located.source != lead.source and located.source not in text else []
    if has_time and located.start - lead.start >= LEAST_DELAY_SHOWN_US:
        where.append(f"{lasting((located.start - lead.start) / SECOND_US)} later")
    return Reason(finding.detector, f"{text} ({', '.join(where)})" if where else text, finding.expected, finding.seen)


def _title(findings: Sequence[LocatedFinding], lead: LocatedFinding) -> str:
    title = lead.finding.title or (quote(lead.text) if lead.finding.standalone else lead.finding.reason)
    errors: dict[tuple[int, str], int] = {}
    for each in findings:
        # In a tail, a record's template changes when its trace arrives.
        is_other = each.template != lead.template and each.finding.record != lead.finding.record
        if each.level >= Level.ERROR and is_other and not each.finding.whole_source:
            key = each.template, each.finding.detector
            errors[key] = errors.get(key, 0) + each.finding.count
    # Several detectors may count the same errors, so each template takes its highest count.
    by_template = {template: count for (template, _), count in sorted(errors.items(), key=lambda item: item[1])}
    if not by_template:
        return title
    return f"{title}, then {counted(sum(by_template.values()), 'more error' if lead.level >= Level.ERROR else 'error')}"


def _context(changes: Sequence[Change], lead: LocatedFinding) -> str | None:
    """The latest change before the onset. A deploy says more than the start that it causes."""
    recent = [
        each
        for each in changes
        if each.record < lead.first
        and 0 <= lead.start - each.time <= (AFTER_START_US if each.label == "start" else AFTER_CHANGE_US)
    ]
    if not recent:
        return None
    change = max(recent, key=lambda each: each.time + (CHANGE_PREFERENCE_US if each.label != "start" else 0))
    return f"{lasting((lead.start - change.time) / SECOND_US)} after a {change.label} in {change.source}: {change.text}"
