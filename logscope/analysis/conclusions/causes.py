"""Puts the user's cause, suspect and title in place of logscope's."""

from dataclasses import replace

from logscope.analysis.account import Account
from logscope.analysis.conclusions.reshaping import with_lines
from logscope.analysis.conclusions.reteller import Reteller
from logscope.analysis.findings import Incident, Suspect
from logscope.analysis.ranking.parameters import MEDIUM_SCORE


def with_cause(reteller: Reteller, incident: Incident, record: int, line: int | None) -> Incident:
    """It becomes the line to read first. The lines that logscope had chosen stay, as the first sign or as effects."""
    old = _account(reteller, incident)
    same = [each for each in (old.cause, *old.effects) if each and each.record == record and line in (None, each.line)]
    cause = same[0] if same else reteller.quote(record, line)
    account = replace(old, cause=cause, sign=None, effects=tuple(each for each in old.effects if each not in same))
    concluded = replace(_as_failure(incident), account=with_lines(account, [old.sign, old.cause]))
    concluded = reteller.led_by(concluded, record, cause.line)
    is_confirmed = bool(old.cause and old.cause.record == record)
    if is_confirmed or not (incident.suspects or len(reteller.log.streams) > 1):
        return concluded
    return with_suspect(reteller, concluded, reteller.service_of(record), "the line that you marked is about it")


def with_suspect(reteller: Reteller, incident: Incident, name: str, reason: str = "") -> Incident:
    """The user's word needs no probability, and leaves no other candidate."""
    account, first = _account(reteller, incident), next(iter(incident.suspects), None)
    incident = _as_failure(incident)
    known = next((place for place, each in enumerate(incident.suspects) if each.name == name), None)
    grounds = account.grounds[known : known + 1] if known is not None else ()
    suspect = Suspect(name, reason if known is None else incident.suspects[known].reason)
    if not (first and first.name == name and first.is_likely):
        headline = "; ".join(filter(None, [f"It began in {name}", reteller.harm(incident).summary]))
        account = replace(account, headline=headline)
        if account.cause and "cause" not in incident.by_user:  # it was the cause in another service
            account = with_lines(replace(account, cause=None), [account.cause])
            if account.sign is None:
                account = replace(account, sign=account.effects[0], effects=account.effects[1:])
    return replace(incident, suspects=(suspect,), account=replace(account, grounds=grounds or (suspect.reason,)))


def with_title(incident: Incident, title: str) -> Incident:
    return replace(incident, title=title, account=incident.account and replace(incident.account, headline=title))


def _account(reteller: Reteller, incident: Incident) -> Account:
    if incident.account:
        return incident.account
    sign = reteller.quote(incident.record, incident.line) if incident.record in reteller.log.ids else None
    return Account(incident.title, tuple(each.reason for each in incident.suspects), sign=sign)


def _as_failure(incident: Incident) -> Incident:
    """What has a cause is no minor event."""
    return replace(incident, severity="medium", score=MEDIUM_SCORE) if incident.severity == "low" else incident
