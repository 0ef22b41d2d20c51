"""Words for one of the user's decisions, where they are listed to be undone."""

import numpy as np

from logscope.store.log import Log
from logscope.store.marks.decisions import Decision


def describe_decision(log: Log, decision: Decision) -> tuple[str, str]:
    """Its kind, and its particulars."""
    if decision.target is None:
        return "dismissed" if decision.kind == "dismissal" else decision.kind, decision.text or "no reason given"
    place = "a line that has aged out"
    if decision.target in log.ids:
        columns = log.columns(np.array([decision.target]))
        place = f"{log.sources[columns.source[0]].name}:{decision.line or columns.line[0]}"
    return {"split": ("split", f"at {place}"), "merge": ("merged", f"with the incident at {place}")}.get(
        decision.kind, (decision.kind, place)
    )
