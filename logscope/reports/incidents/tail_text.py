"""A tail's events as text."""

from dataclasses import replace

from click import style

from logscope.analysis.telling.real_words import account_of_finding
from logscope.reports.incidents.content import describe
from logscope.reports.incidents.tail_events import Event
from logscope.reports.incidents.text import clip, draw_rows, incident_block, wrap
from logscope.reports.sanitize import shareable_incident
from logscope.store.log import Log


def event_text(event: Event, log: Log, mask: bool, width: int, verbose: bool = False) -> str:
    """Empty for an incident that has merely grown."""
    label = f"#{event.incident.id}"
    if event.change == "grew":
        return ""
    if event.joined:
        alone = replace(event.incident, account=account_of_finding(log, event.joined))
        return _paragraph(f"{label:<3} also  {shareable_incident(alone, mask, log).headline}", width) + "\n\n"
    recovered = event.incident.recovered if event.kind == "close" else None  # it is too early to say
    entry = describe(log, replace(event.incident, open=False, recovered=recovered), mask)
    impact = draw_rows([row for row in entry.rows if row.label == "impact"], width, None)
    if event.change == "recovered":
        lines = [style(clip(" · ".join(filter(None, [f"{label:<3} {event.outcome}", entry.when])), width), fg="green")]
        lines += impact
    elif event.change == "ended":
        lines = [style(clip(" · ".join([f"{label:<3} closed", *entry.facts]), width), dim=True), *impact]
    elif event.outcome:
        lines = [style(_paragraph(f"{label:<3} {event.outcome} · {entry.incident.headline}", width), dim=True)]
    elif event.change == "impact":
        lines = [_paragraph(f"{label} now  {entry.incident.headline}", width), *impact]
    else:
        label += " again" if event.change == "resumed" else "" if event.kind == "open" else " now"
        lines = incident_block(entry, label, width, verbose=verbose)
    return "\n".join(lines) + "\n\n"


def _paragraph(text: str, width: int) -> str:
    return "\n    ".join(wrap(text, width - 4, 3))
