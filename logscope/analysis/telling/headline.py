"""Sums up an incident that has suspects. It says no more than the lines show."""

from collections.abc import Sequence

from logscope.analysis.diagnosis.phrases import CallFailure
from logscope.analysis.findings import Suspect
from logscope.analysis.telling.cast import Cast

_AS_CALLERS_SEE_IT = {
    CallFailure.UNKNOWN_HOST: "could not be found",
    CallFailure.UNREACHABLE: "could not be reached",
    CallFailure.BAD_REPLY: "answered with errors",
    CallFailure.TIMEOUT: "did not answer in time",
}


def headline(suspects: Sequence[Suspect], cast: Cast | None, harm: str) -> str:
    """`harm` is a clause on what requests suffered, or empty."""
    if not suspects[0].is_likely:
        *others, last = (each.name for each in suspects)
        doubt = f"logs cannot tell where it began: perhaps in {' or '.join(filter(None, [', '.join(others), last]))}"
        return f"{harm}; the {doubt}" if harm else f"The {doubt}"
    name = suspects[0].name
    fate = _fate(name, cast) if cast else None
    return "; ".join(filter(None, [f"{name} {fate}" if fate else f"It began in {name}", harm]))


def _fate(name: str, cast: Cast) -> str | None:
    life = cast.diagnosis.lives.of.get(name)
    if life and (deaths := cast.deaths_of(name)):
        if {death.at_start for death in deaths if not death.by_supervisor} == {True}:
            return "failed to start"
        return "went down" if life.is_down else "died"
    if cast.stop_of(name) is not None:
        return "shut down"
    own = [part for part in cast.failures() if part.group.service == name]
    if any(part.link and part.link.wrong_address for part in own):
        return "called a wrong address"
    if any(not part.link for part in own):
        return "began to fail"
    for part in cast.parts:
        if part.link and part.group.call and name in part.link.callees:
            return _AS_CALLERS_SEE_IT.get(part.group.call.failure)
    return None
