"""What each service did when the trouble began: died, stopped, was changed or fell silent."""

import math
from collections.abc import Collection

import numpy as np

from logscope.analysis.attribution.charges import ChargesByService
from logscope.analysis.diagnosis.diagnosis import Diagnosis
from logscope.analysis.diagnosis.evidence import scaled
from logscope.analysis.diagnosis.phrases import Says
from logscope.analysis.diagnosis.sentences import say_death
from logscope.analysis.diagnosis.window import Flags, Window, rows_by
from logscope.analysis.ranking.parameters import AFTER_CHANGE_US, NEAR_US, SECOND_US
from logscope.wording import lasting

CAME_BACK = 0.3  # what is left of a death after which the service came back, if it died only once
_LAST_WORDS_US = 2 * SECOND_US  # a service may still write this long after the first complaint about it
_USUAL_US = 600 * SECOND_US  # its pace is taken from this much of the time before


def add_deaths(charges: ChargesByService, diagnosis: Diagnosis, during: Flags, called: Collection[str]) -> None:
    for name, life in diagnosis.lives.of.items():
        if any(during[death.row] for death in life.deaths) or (life.is_down and name in called):
            told = sum(death.by_supervisor for death in life.deaths)
            is_lasting = life.is_down or told > 1 or len(life.deaths) - told > 2
            charges[name].add("died", 1 if is_lasting else CAME_BACK, say_death(life))
        elif life.stop is not None and (during[life.stop] or name in called):
            charges[name].add("stopped", 1, "it shut down and did not come back")


def add_changes(charges: ChargesByService, window: Window, onset: int) -> None:
    """A start counts for less where many services started."""
    nearness: dict[str, tuple[float, str]] = {}
    rows = np.flatnonzero(window.saying(Says.START | Says.READY | Says.STOP | Says.CHANGE | Says.EXIT))
    rows = rows[(window.time[rows] >= onset - AFTER_CHANGE_US) & (window.time[rows] <= onset + NEAR_US)]
    for row in rows[~window.undated[rows]][-1000:].tolist():
        name = window.exits[row].service if row in window.exits else window.service_at(row)
        is_deploy = bool(window.says[row] & int(Says.CHANGE))
        value = math.exp(-abs(window.time[row] - onset) / (AFTER_CHANGE_US / 2 if is_deploy else NEAR_US))
        has_died = row in window.exits and not window.exits[row].is_clean  # which `add_deaths` tells
        verb = "changed" if is_deploy else "" if has_died else "restarted"
        nearness[name] = max(nearness.get(name, (0, "")), (value, verb))
    total = max(sum(value for value, _ in nearness.values()), 1)
    looping = {told.service for told in window.exits.values() if told.restarts}  # their restarts are effects
    for name, (value, verb) in nearness.items():
        if name in window.services:
            verb = "" if name in looping and verb == "restarted" else verb
            said = f"it was {verb} as the trouble began" if verb and value > 0.5 else ""
            charges[name].add("changed", value / total, said)
    if onset - window.time.min() > 2 * NEAR_US:
        calm = np.flatnonzero(~window.is_complaint & ~window.undated)
        firsts = calm[
            np.unique(window.template[calm] * len(window.writers) + window.writer[calm], return_index=True)[1]
        ]
        new = window.service[firsts[np.abs(window.time[firsts] - onset) <= NEAR_US]]
        for number, count in enumerate(np.bincount(new).tolist()):
            charges[window.services[number]].add("new_messages", scaled(count, 10) * count / len(new))


def add_silences(charges: ChargesByService, diagnosis: Diagnosis, onset: int, end: int) -> None:
    window = diagnosis.window
    since, until = max(int(window.time.min()), onset - _USUAL_US), min(max(end, onset + NEAR_US), window.end)
    if onset - since < NEAR_US // 3 or until <= onset + _LAST_WORDS_US:
        return
    rows = np.flatnonzero(~window.is_complaint & ~diagnosis.lives.starting & ~window.undated)
    missing: dict[str, float] = {}
    for number, own in rows_by(window.service[rows], window.time[rows]).items():
        name, before = window.services[number], own[(own >= since) & (own <= onset + _LAST_WORDS_US)]
        # A burst of lines, such as a start, is no pace.
        pace = len(np.unique(before // SECOND_US)) / (onset - since)
        expected = pace * (until - onset - _LAST_WORDS_US)
        seen = len(np.unique(own[(own > onset + _LAST_WORDS_US) & (own <= until)] // SECOND_US))
        charges[name].add("slowed_down", 1 - (seen + 2) / (expected + 2))
        charges[name].add("serves_on", min(seen / (expected + 2), 1))
        if not seen and expected > 2:
            missing[name] = expected
            silence = lasting((until - int(before.max())) / SECOND_US)
            charges[name].add("went_silent", scaled(expected, 30), f"its usual lines stop, for {silence}")
    if missing:
        busiest = max(missing, key=lambda name: missing[name])
        charges[busiest].add("busiest_silent", scaled(missing[busiest], 30))
