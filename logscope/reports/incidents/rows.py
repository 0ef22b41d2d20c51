"""An incident as labelled rows, which the reports and the viewer each lay out in their own way."""

from collections.abc import Sequence
from dataclasses import dataclass

from logscope.analysis.account import Routine, Statement
from logscope.analysis.findings import Incident, Suspect
from logscope.wording import clipped, counted, percent

KEY_LABELS = ("cause", "your cause", "first sign", "line")
"""The rows that are worth their whole length."""
_MAX_EFFECTS = _MAX_ROUTES = 2
_EXAMPLE_CHARACTERS = 44
_MAX_REASONS = 3  # of an incident that has no account


@dataclass(frozen=True)
class Row:
    label: str
    text: str
    at: Statement | None = None
    """The line that shows it."""
    is_quote: bool = False
    """The text is that line's own."""


def account_rows(incident: Incident) -> list[Row]:
    """Suspect, cause, effect, impact and what was ignored, after a row that says which parts are the user's."""
    return [*_your_rows(incident), *_told_rows(incident)]


def conclusion_rows(incidents: Sequence[Incident]) -> list[Row]:
    """The user's conclusions in brief."""
    rows = []
    for incident in (each for each in incidents if each.is_concluded):
        cause = incident.account.cause if incident.account and "cause" in incident.by_user else None
        rows += [Row("conclusion", incident.headline), *_quoted("your cause", cause)]
    return rows


def dismissed_rows(incidents: Sequence[Incident]) -> list[Row]:
    rows = []
    for incident in incidents:
        reason = incident.dismissal_reason
        at = Statement("", incident.record, incident.source, incident.line, incident.start)
        by = f"by you: {reason}" if reason else "by you"
        rows.append(Row("dismissed", f"{incident.headline} ({incident.severity}), {by}", at))
    return rows


def _your_rows(incident: Incident) -> list[Row]:
    kinds = incident.by_user
    parts = [f"the {kind}" for kind in ("title", "cause", "suspect", "split", "merge") if kind in kinds]
    listed = " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
    rows = [Row("yours", f"{listed}; the rest is logscope's")] if parts else []
    if "dismissal" in kinds and incident.rank:
        rows.append(Row("back", "you dismissed it, but it has since lasted longer, spread or got worse"))
    return rows


def _told_rows(incident: Incident) -> list[Row]:
    """An incident with no account has its main reasons instead."""
    account = incident.account
    before = [Row("before", incident.context)] if incident.context else []
    if account is None:
        reasons = [Row("why", reason.text) for reason in incident.reasons[:_MAX_REASONS]]
        return [*_suspect_rows(incident.suspects, [each.reason for each in incident.suspects]), *reasons, *before]
    is_minor = incident.severity == "low"
    rows = _suspect_rows(incident.suspects, list(account.grounds))
    rows += _quoted("your cause" if "cause" in incident.by_user else "cause", account.cause)
    rows += _quoted("line" if is_minor else "first sign", account.sign)
    for effect in account.effects[:_MAX_EFFECTS]:
        rows += _quoted("effect" if account.cause else "then", effect)
    rows += [Row("impact", each.text, each) for each in account.impact[:_MAX_ROUTES]]
    rows += [Row("also", remark) for remark in account.remarks]
    if account.ignored:
        example = next(iter(account.ignored.examples), None)
        such_as = f", such as: {clipped(example.text, _EXAMPLE_CHARACTERS)}" if example else ""
        before.append(Row("ignored", _say_routine(account.ignored) + such_as, example))
    return rows if is_minor else rows + before


def detail_rows(incident: Incident) -> list[Row]:
    """All that speaks against each suspect, and each reason under its detector's name."""
    suspects = [Row("suspect", f"{_named(each)}: {each.reason}") for each in incident.suspects]
    return [*suspects, *(Row(reason.detector, reason.text) for reason in incident.reasons)]


def routine_rows(routine: Routine | None) -> list[Row]:
    if routine is None:
        return []
    return [
        Row("ignored", _say_routine(routine)),
        *(Row("such as", each.text, each, True) for each in routine.examples),
    ]


def _say_routine(routine: Routine) -> str:
    among = f" among {routine.among:,}" if routine.among else ""
    kinds = counted(routine.kinds, "kind")
    return f"{kinds} of routine error or warning ({counted(routine.records, 'line')}{among})"


def gist(incident: Incident) -> str:
    """For a list with one line an incident: the headline, with the cause if that does not quote it."""
    opening = incident.account and incident.account.opening
    if not opening or '"' in incident.headline or incident.headline == incident.title:
        return incident.headline
    return f"{incident.headline}: {opening.text}"


def _quoted(label: str, statement: Statement | None) -> list[Row]:
    return [Row(label, statement.text, statement, True)] if statement else []


def _suspect_rows(suspects: tuple[Suspect, ...], grounds: list[str]) -> list[Row]:
    """Candidates each get their say. Beside a likely suspect, the others are only named."""
    texts = [": ".join(filter(None, [_named(each), why])) for each, why in zip(suspects, grounds, strict=False)]
    if not texts:
        return []
    if not suspects[0].is_likely:
        return [Row("or" if place else "perhaps", text) for place, text in enumerate(texts)]
    others = ", ".join(map(_named, suspects[1:]))
    return [Row("suspect", texts[0]), *([Row("or", others)] if others else [])]


def _named(suspect: Suspect) -> str:
    if suspect.probability is None:
        return suspect.name
    return f"{suspect.name} ({percent(min(max(round(suspect.probability, 2), 0.01), 0.99))})"
