"""The ranking model: three small networks that turn evidence into probabilities."""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import NamedTuple, Protocol, get_type_hints

import numpy as np

from logscope.analysis.diagnosis.evidence import CauseEvidence, GroupEvidence, ServiceEvidence
from logscope.analysis.diagnosis.window import Floats
from logscope.errors import LogscopeError
from logscope.model_files.folder import Model, open_model, reporting_damage, shipped_models
from logscope.model_files.graph import Graph

RANKING = "ranking"
"""The name of the shipped model, of its method and of its runtime."""
EVIDENCE: dict[str, tuple[type[NamedTuple], ...]] = {
    "trouble": (GroupEvidence,),
    "cause": (GroupEvidence, CauseEvidence),
    "suspect": (ServiceEvidence,),
}
"""Each network, and what it reads."""


def evidence_signs(network: str) -> dict[str, int]:
    """For each number that it reads: 1 if more of that can only raise the logit, -1 if only lower it, else 0."""
    hints = (each for kind in EVIDENCE[network] for each in get_type_hints(kind, include_extras=True).items())
    return {name: hint.__metadata__[0] for name, hint in hints}


class Ranker(Protocol):
    def logits(self, network: str, evidence: Sequence[Sequence[float]]) -> Floats:
        """One for each row, which holds the numbers of `evidence_signs`."""


class ModelRanker:
    def __init__(self, model: Model) -> None:
        self._columns: dict[str, list[int]] = {}
        with reporting_damage(model.path):
            self._paths = {network: model.graphs[network] for network in EVIDENCE}
            for network in EVIDENCE:
                known, wanted = list(evidence_signs(network)), model.manifest["evidence"][network]
                if not set(wanted) <= set(known):
                    raise LogscopeError(f"The model {model.path} reads evidence that this logscope lacks. Upgrade it.")
                self._columns[network] = [known.index(name) for name in wanted]

    @cached_property
    def _graphs(self) -> dict[str, Graph]:
        return {network: Graph(path, threads=1) for network, path in self._paths.items()}

    def logits(self, network: str, evidence: Sequence[Sequence[float]]) -> Floats:
        if not len(evidence):
            return np.zeros(0)
        rows = np.ascontiguousarray(np.array(evidence, np.float32)[:, self._columns[network]])
        return self._graphs[network].run(rows)[0][:, 0].astype(np.float64)


@cache
def shipped_ranker() -> Ranker:
    return ModelRanker(open_model(shipped_models()[RANKING]))
