"""`--method ranking`: learns from labelled outages which errors matter, which says why, and where it started."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from logscope.api import LogscopeError
from logscope.api.models import (
    RANKING,
    Graph,
    Job,
    ModelContents,
    OutageCase,
    RankingExamples,
    evidence_signs,
    open_model,
    read_outages,
    shipped_models,
)
from logscope_training import SUMMARIES
from logscope_training.ranking.network import Network, fit

_NETWORKS = "trouble", "suspect", "cause"  # each reads what those before it give
_EXPORT_TOLERANCE = 1e-3


class Networks(dict[str, Network]):
    def logits(self, network: str, evidence: Sequence[Sequence[float]]) -> NDArray[np.float64]:
        rows = np.array(evidence, np.float32).reshape(-1, len(self[network].linear))
        return self[network].logits(rows).astype(np.float64)


class RankingTrainer:
    name = RANKING
    reads_paths = True
    summary = SUMMARIES[RANKING]

    def train(self, job: Job) -> ModelContents:
        fresh = job.options({"fresh": False})["fresh"]
        return trained(read_outages(job.paths, job.detectors, job.progress), job.progress, fresh=fresh, seed=job.seed)


def trained(cases: Sequence[OutageCase], progress: Callable[[str], None], *, fresh: bool, seed: int) -> ModelContents:
    networks = Networks()
    if not fresh:
        graphs = open_model(shipped_models()[RANKING]).graphs
        networks.update({name: Network.from_onnx(graphs[name]) for name in _NETWORKS})
    progress("Cutting each case into variants")
    examples, learnt = RankingExamples(cases, networks, seed), {}
    for name in _NETWORKS:
        progress(f"Fitting the network for the {name}")
        own = list(examples.of(name, networks))
        answers = {answer for each in own for answer in each.is_right.tolist()}
        if len(answers) == 2 or (answers and not fresh):
            signs = list(evidence_signs(name).values())
            networks[name] = fit(own, signs, choose_one=name != "trouble", start=networks.get(name), seed=seed)
            _check_export(networks[name], own[0].evidence)
            learnt[name] = len(own)
        elif fresh:
            raise LogscopeError(f"These cases have too few labels to learn the {name} from. Leave out --set fresh.")
    if not learnt:
        raise LogscopeError("No case has anything to learn from: an error, or a faulty service among others.")
    outages = sum(bool(case.culprits) for case in cases)
    manifest = {"evidence": {name: list(evidence_signs(name)) for name in _NETWORKS}, "seed": seed}
    return ModelContents(
        RANKING,
        RANKING,
        manifest | {"outages": outages, "healthy": len(cases) - outages, "fresh": fresh},
        graphs={name: network.to_onnx() for name, network in networks.items()},
        card=_card(outages, len(cases) - outages, learnt, fresh=fresh),
    )


def _check_export(network: Network, evidence: NDArray[np.float32]) -> None:
    exported = Graph.from_bytes(network.to_onnx()).run(evidence)[0][:, 0]
    if not np.allclose(exported, network.logits(evidence), atol=_EXPORT_TOLERANCE):
        raise LogscopeError("The exported graph does not score as the trained model does, so nothing was written.")


def _card(outages: int, healthy: int, learnt: dict[str, int], *, fresh: bool) -> str:
    sizes = ", ".join(f"{name} {count:,}" for name, count in learnt.items())
    return f"""# A ranking model

It gives the probability that an error is part of a failure (trouble), that it says what is wrong (cause), and that the
failure started in a service (suspect). Given as `--model`, it replaces the shipped one.

- Learnt from {outages:,} outages and {healthy:,} healthy logs{"" if fresh else ", on top of the shipped model"}.
- Examples for each network, with the variants cut from each case: {sizes}.
- It holds weights over general evidence, and no log text.
- Training does not measure it. Use `benchmarks/outages` from logscope's source, which holds systems out.
"""


TRAINER = RankingTrainer()
