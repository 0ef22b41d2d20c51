"""Who blames whom during a failure: the failed calls between services, joined into chains."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from logscope.analysis.diagnosis.diagnosis import Diagnosis
from logscope.analysis.findings import Incident
from logscope.analysis.overview.stretch import span_of
from logscope.analysis.ranking.parameters import CREDIBLE_SCORE
from logscope.analysis.telling.cast import Cast
from logscope.store.log import Log
from logscope.wording import counted

_MAX_HOPS = 8


@dataclass(frozen=True)
class Blame:
    """One service's failed calls to another."""

    caller: str
    callee: str
    how: str
    """It completes "its calls ...", as in "time out"."""
    lines: int
    record: int
    """The first line that shows it."""
    wrong_address: str | None = None
    """What shows that the fault is the caller's own."""

    @property
    def reason(self) -> str:
        doubt = f"; {self.wrong_address}" if self.wrong_address else ""
        return f"calls {self.how} ({counted(self.lines, 'line')}){doubt}"


Chain = tuple[Blame, ...]
"""Each link's callee is the next one's caller."""


def blames_in(log: Log, diagnosis: Diagnosis, incident: Incident) -> list[Blame]:
    """With the most lines first."""
    found: dict[tuple[str, str], Blame] = {}
    for part in Cast(log, diagnosis, span_of(incident)).parts:
        if part.link and part.group.call and part.trouble >= CREDIBLE_SCORE:
            caller, lines, record = part.group.service, len(part.records), int(part.records[0])
            for callee in part.link.callees:
                new = Blame(caller, callee, part.group.call.failure.value, 0, record, part.link.wrong_address)
                known = found.get((caller, callee), new)
                found[caller, callee] = replace(known, lines=known.lines + lines, record=min(known.record, record))
    return sorted(found.values(), key=lambda each: -each.lines)


def chains_of(blames: Sequence[Blame], suspects: Sequence[str]) -> list[Chain]:
    """Each ends at the first suspect, or at a service that blames nobody. Those that reach a suspect come first."""
    blamed, chains, told = {each.callee for each in blames}, list[Chain](), set[Blame]()
    onward = [each for each in blames if each.caller not in suspects[:1]]
    for first in sorted(blames, key=lambda each: each.caller in blamed):  # in a circle, everyone is blamed
        if first not in told:
            chains.append(_continued((first,), onward))
            told.update(chains[-1])

    def weight(chain: Chain) -> tuple[int, int]:
        ranks = (suspects.index(name) for name in names_in(chain)[1:] if name in suspects)
        return min(ranks, default=len(suspects)), -len(chain)

    return sorted(chains, key=weight)


def names_in(chain: Chain) -> list[str]:
    return [chain[0].caller, *(link.callee for link in chain)]


def _continued(chain: Chain, blames: Sequence[Blame]) -> Chain:
    """Only the heaviest link is followed on from each service. The others begin chains of their own."""
    onward = (each for each in blames if each.caller == chain[-1].callee and each.callee not in names_in(chain))
    return _continued((*chain, link), blames) if len(chain) < _MAX_HOPS and (link := next(onward, None)) else chain
