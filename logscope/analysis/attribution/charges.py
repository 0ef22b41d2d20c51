"""What speaks against each service during one incident: the numbers of `ServiceEvidence`, each with a sentence."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from logscope.analysis.diagnosis.evidence import ServiceEvidence

_LEAST_SAID = 0.1  # weaker evidence counts, but is no ground to name a service


@dataclass
class Charges:
    values: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    sentences: dict[str, str] = field(default_factory=dict)

    def add(self, kind: str, value: float, sentence: str | Callable[[], str] = "") -> None:
        """The strongest of a kind counts, since one fault sets off many messages."""
        if value > self.values[kind]:
            self.values[kind] = float(value)
            if sentence and value >= _LEAST_SAID:
                self.sentences[kind] = sentence() if callable(sentence) else sentence

    @property
    def evidence(self) -> ServiceEvidence:
        return ServiceEvidence(**self.values)


ChargesByService = defaultdict[str, Charges]
