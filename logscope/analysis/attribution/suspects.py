"""Gathers the evidence against each service during one incident, and words the likeliest."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from logscope.analysis.attribution.accusations import Active, add_blame, add_mentions, add_own_errors
from logscope.analysis.attribution.bounds import has_long_history
from logscope.analysis.attribution.charges import Charges, ChargesByService
from logscope.analysis.attribution.conduct import add_changes, add_deaths, add_silences
from logscope.analysis.diagnosis.diagnosis import Diagnosis
from logscope.analysis.diagnosis.group_evidence import still_going
from logscope.analysis.diagnosis.likelihood import certainty, softmax
from logscope.analysis.diagnosis.names import IP_ADDRESS, bare_name
from logscope.analysis.diagnosis.ranker import Ranker
from logscope.analysis.diagnosis.sentences import say_change
from logscope.analysis.findings import Finding, Incident, Suspect
from logscope.analysis.ranking.parameters import CREDIBLE_SCORE, MEDIUM_SCORE, NEAR_US

MAX_SUSPECTS = 3
_LEAST_PROBABILITY = 0.01  # for any but the first to be listed
_NAMED_LOGIT = 8.0  # times the finding's score: a detector that names a service knows more than the model can
_FORERUNNER_LOGIT = 5.0  # about as much as the model gives to a death
_STOPPED = 0.3  # what is left of an error that stopped while the incident went on
_LAST_RESORT = "other_shift", "slow_values"  # the incident's reasons give these already


def suspects_of(incident: Incident, span: tuple[int, int], diagnosis: Diagnosis | None) -> tuple[Suspect, ...]:
    """Likeliest first. Without a diagnosis, only the entities that findings name."""
    findings = incident.findings
    named: dict[str, Finding] = {}
    for finding in sorted(findings, key=lambda each: each.score):
        named |= dict.fromkeys(map(bare_name, finding.entities), finding)
    charges = charges_during(diagnosis, span, findings, _lead_group(incident, diagnosis)) if diagnosis else {}
    charges = {name: Charges() for name in named} | dict(charges)
    names = sorted(charges)
    if not names:
        return ()
    logits = np.array([_NAMED_LOGIT * named[name].score if name in named else 0 for name in names], np.float64)
    if diagnosis:
        logits += diagnosis.ranker.logits("suspect", [charges[name].evidence for name in names])
        if first := _forerunner(incident, diagnosis):
            logits[names.index(first)] += _FORERUNNER_LOGIT
            charges[first].sentences = {"first_in_trouble": "the trouble began in its log"} | charges[first].sentences
    # Those against which nothing speaks count as one candidate, however many they are: that the logs cannot tell.
    accused = sorted(range(len(names)), key=lambda place: -logits[place])
    others = [place for place in accused if names[place] not in named and not charges[names[place]].sentences]
    accused = [place for place in accused if place not in others]
    probabilities = softmax(logits[accused + others[:1]]).tolist()
    suspects: list[Suspect] = []
    for name, probability in zip([names[place] for place in accused[:MAX_SUSPECTS]], probabilities, strict=False):
        if suspects and probability < _LEAST_PROBABILITY:
            break
        naming = named.get(name)
        reason = naming.title or naming.reason if naming else diagnosis and _reason(charges[name], diagnosis.ranker)
        suspects.append(Suspect(name, reason or "", probability))
    is_only_service = diagnosis and not named and [each.name for each in suspects] == diagnosis.window.services[:2]
    return () if is_only_service and len(suspects) == 1 else tuple(suspects)


def _forerunner(incident: Incident, diagnosis: Diagnosis) -> str | None:
    """The service whose news leads the incident for having come first, and not by the model's choice."""
    row = incident.record - diagnosis.window.ids.start
    if incident.record not in diagnosis.window.ids or row in diagnosis.window.exits:
        return None
    index = int(diagnosis.group_of[row])
    is_chosen = diagnosis.is_likeliest_cause(index)
    is_symptom = index >= 0 and (diagnosis.groups[index].call or diagnosis.window.is_request[row])
    return (
        diagnosis.window.service_at(row) if has_long_history(diagnosis, row) and not (is_chosen or is_symptom) else None
    )


def _lead_group(incident: Incident, diagnosis: Diagnosis) -> int:
    """The index of the error group that leads a likely fault, or -1."""
    is_known = incident.score >= MEDIUM_SCORE and incident.record in diagnosis.window.ids
    return int(diagnosis.group_of[incident.record - diagnosis.window.ids.start]) if is_known else -1


def charges_during(
    diagnosis: Diagnosis, span: tuple[int, int], findings: Sequence[Finding], lead: int = -1
) -> ChargesByService:
    """For every service of the window, and any other that its errors blame. The group `lead` is always credible."""
    window = diagnosis.window
    during = (window.time >= span[0] - NEAR_US) & (window.time <= span[1] + NEAR_US)
    counts = np.bincount(diagnosis.group_of[during] + 1, minlength=len(diagnosis.groups) + 1)[1:]
    active = [
        Active(
            diagnosis.groups[index],
            diagnosis.links[index],
            diagnosis.evidence[index],
            max(float(diagnosis.troubles[index]), CREDIBLE_SCORE * (index == lead))
            * _lasting(diagnosis, index, span[1]),
            int(counts[index]),
        )
        for index in np.flatnonzero(counts).tolist()
    ]
    charges: ChargesByService = defaultdict(Charges, {name: Charges() for name in (*window.services, *window.unheard)})
    called = {name for each in active if each.link and each.trouble >= MEDIUM_SCORE for name in each.link.callees}
    add_deaths(charges, diagnosis, during, called)
    add_changes(charges, window, span[0])
    add_silences(charges, diagnosis, *span)
    add_own_errors(charges, active, diagnosis)
    add_blame(charges, active, diagnosis)
    add_mentions(charges, active, diagnosis)
    changes = [change for change in diagnosis.changes if during[change.rows].any()]
    for change in changes:
        charges[change.service].add(change.kind, certainty(change.gain), say_change(change))
        share = change.gain / max(each.gain for each in changes)
        charges[change.service].add("clearest_change", share**2 * certainty(change.gain))
    _add_findings(charges, findings, diagnosis)
    shares = dict(zip(window.services, (np.bincount(window.service) / len(window.ids)).tolist(), strict=True))
    for name, own in charges.items():
        is_unheard = name not in shares or own.values["went_silent"] or own.values["died"] == 1
        own.add("blamed_and_unheard", own.values["blamed"] * bool(is_unheard and not IP_ADDRESS.fullmatch(name)))
        own.add("share_of_lines", shares.get(name, 0))
        own.add("is_address" if IP_ADDRESS.fullmatch(name) else "has_no_log", name not in shares)
        own.add("is_server", name in diagnosis.lives.of and diagnosis.lives.of[name].server is not None)
    return charges


def _lasting(diagnosis: Diagnosis, index: int, end: int) -> float:
    """An error has stopped only if both time and its service's work have gone on without it."""
    window, seen, link = diagnosis.window, diagnosis.evidence[index], diagnosis.links[index]
    rows = diagnosis.groups[index].rows
    if seen.last_words or (link and set(link.callees).isdisjoint(window.services)):
        return 1
    own, first, last = window.times_of_writer[int(window.writer[rows[0]])], *window.time[rows[[0, -1]]]
    during, after = np.diff(own.searchsorted([first - 1, last, max(last, end)], side="right")).tolist()
    lasts = max(still_going(window.time[rows], min(end, window.end)), during / (during + 2 * after))
    return float(_STOPPED + (1 - _STOPPED) * lasts)


def _add_findings(charges: ChargesByService, findings: Sequence[Finding], diagnosis: Diagnosis) -> None:
    """Those that are not about an error group, which has been counted already."""
    window = diagnosis.window
    for finding in findings:
        row = finding.record - window.ids.start
        if finding.record in window.ids and finding.detector != "services" and row not in window.exits:
            is_slow = finding.detector == "values"
            if finding.whole_source or diagnosis.group_of[row] < 0:
                sentence = f"its log shows {finding.title or finding.reason}"
                charges[window.service_at(row)].add(_LAST_RESORT[is_slow], finding.score, sentence)


def _reason(charges: Charges, ranker: Ranker) -> str:
    """The one or two sentences without whose evidence the model would suspect it least."""
    kinds, evidence = list(charges.sentences), charges.evidence
    whole, *without = ranker.logits("suspect", [evidence, *(evidence._replace(**{kind: 0}) for kind in kinds)])
    weights = {kind: whole - logit for kind, logit in zip(kinds, without, strict=True)}
    first, *rest = sorted(kinds, key=lambda kind: (kind in _LAST_RESORT and len(kinds) > 1, -weights[kind]))
    second = [kind for kind in rest if weights[kind] >= weights[first] / 3 and kind not in _LAST_RESORT]
    return "; ".join(dict.fromkeys(charges.sentences[kind] for kind in (first, *second[:1])))
