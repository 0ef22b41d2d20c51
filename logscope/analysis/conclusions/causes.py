"""Puts the user's cause, suspect and title in place of logscope's."""

from dataclasses import replace

from logscope.analysis.account import Account
from logscope.analysis.conclusions.reshaping import with_lines
from logscope.analysis.conclusions.reteller import Reteller
from logscope.analysis.findings import Incident, Suspect
from logscope.analysis.ranking.parameters import MEDIUM_SCORE

_FROM_THE_MARK = "your choice, since the line that you marked is about it"


def with_cause(reteller: Reteller, incident: Incident, record: int, line: int | None) -> Incident:
    """It becomes the line to read first. The lines that logscope had chosen stay, as the first sign or as effects."""
    old = _account(reteller, incident)
    same = [each for each in (old.cause, *old.effects) if each and each.record == record and line in (None, each.line)]
    cause = same[0] if same else reteller.quote(record, line)
    account = replace(old, cause=cause, sign=None, effects=tuple(each for each in old.effects if each not in same))
    concluded = replace(_as_failure(incident), account=with_lines(account, [old.sign, old.cause]))
    concluded = reteller.led_by(concluded, record, cause.line)
    name = _new_suspect(reteller, incident, old, record)
    return with_suspect(reteller, concluded, name, _FROM_THE_MARK) if name else concluded


def _new_suspect(reteller: Reteller, incident: Incident, account: Account, record: int) -> str | None:
    """None where the marked line is no reason to doubt logscope's suspects, as when it has weighed that line."""
    first = next(iter(incident.suspects), None)
    if first is None and len(reteller.log.streams) <= 1:
        return None
    weighed = (account.cause, account.sign, *account.effects, *account.impact) if first else (account.cause,)
    if any(each and each.record == record for each in weighed):
        return None
    name = reteller.blamed_by(record)
    return None if first and first.name == name and first.is_likely else name


def with_suspect(reteller: Reteller, incident: Incident, name: str, reason: str = "") -> Incident:
    """The user's word needs no probability, and leaves no other candidate. A `reason` replaces logscope's."""
    account, first = _account(reteller, incident), next(iter(incident.suspects), None)
    incident = _as_failure(incident)
    known = next((place for place, each in enumerate(incident.suspects) if each.name == name), None)
    grounds = account.grounds[known : known + 1] if known is not None and not reason else ()
    suspect = Suspect(name, reason if reason or known is None else incident.suspects[known].reason)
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
