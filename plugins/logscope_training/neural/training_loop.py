"""The training loop and the ONNX export of every torch method."""

import copy
import logging
import math
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from logscope.api.models import Export, Fitted, Graph, Lesson, Rows, Samples, Scorer
from logscope_training.onnx_export import OPSET, checked

SEQUENCE_DEFAULTS: dict[str, Any] = {"rate": 0.01, "batch": 1024, "epochs": 10, "steps": 32, "sample": 200_000}
DENSE_DEFAULTS: dict[str, Any] = {"rate": 0.001, "batch": 256, "epochs": 30, "steps": 256, "sample": 200_000}

_LEAST_STEPS = 32  # an epoch on a small log still takes this many steps, with smaller batches
_VALIDATION_ROWS = 4_096


class Network(nn.Module):
    """`forward` gives each row's score, and is what gets exported."""

    threshold: float | None = None
    ranks = False
    """Its scores are made of ranks."""
    any_length = False

    def loss(self, rows: Tensor, labels: Tensor) -> Tensor:
        """Each row's loss."""
        return self.forward(rows)  # type: ignore[no-any-return]

    def start_epoch(self, batches: Iterator[tuple[Tensor, Tensor, Tensor]]) -> None:
        """Sees a sample of the training data (rows, labels, weights) before each epoch."""

    def rate(self, step: int, rate: float) -> float:
        return rate


N = TypeVar("N", bound=Network)


def device() -> torch.device:
    if torch.cuda.is_available():
        # A threshold is set on this device and used on a CPU, so both must compute alike, and repeatably.
        torch.backends.cudnn.allow_tf32 = False
        torch.backends.cudnn.deterministic = True
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def scorer(network: nn.Module) -> Scorer:
    def score(rows: Rows) -> NDArray[Any]:
        network.eval()
        with torch.no_grad():
            return np.asarray(network(torch.tensor(rows, device=next(network.parameters()).device)).cpu().numpy())

    return score


def train(lesson: Lesson, build: Callable[[], N]) -> N:
    """Trains with Adam and keeps the best epoch: by validation F1, then by validation loss.

    An epoch is a weighted draw with the same expected loss as a pass over every window. It holds every distinct row
    if `sample` allows, and on a repetitive log it ends after `steps` batches, so its cost depends on distinct rows.
    """
    options, samples, seed = lesson.options, lesson.train, lesson.job.seed
    torch.manual_seed(seed)
    rng, place = np.random.default_rng(seed), device()
    network = build().to(place)
    optimiser = torch.optim.Adam(network.parameters(), options["rate"])
    size = max(2 * len(samples), options["steps"] * options["batch"])
    size = min(size, options["sample"], max(samples.total, _LEAST_STEPS))
    batch = min(options["batch"], math.ceil(size / _LEAST_STEPS))

    def few(samples: Samples) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        size = min(samples.total, _VALIDATION_ROWS)
        return _batches(samples, size, min(options["batch"], size), np.random.default_rng(seed), place)

    best: tuple[float, float] | None = None
    kept, stale, step = network.state_dict(), 0, 0
    for epoch in range(1, options["epochs"] + 1):
        network.eval()
        with torch.no_grad():
            network.start_epoch(few(samples))
        network.train()
        for done, (rows, labels, weights) in enumerate(_batches(samples, size, batch, rng, place)):
            lesson.job.progress(f"Epoch {epoch} of {options['epochs']} on {place.type}: {done * batch / size:.0%}")
            step += 1
            optimiser.param_groups[0]["lr"] = network.rate(step, options["rate"])
            optimiser.zero_grad()
            (network.loss(rows, labels) @ weights).backward()  # type: ignore[no-untyped-call]
            optimiser.step()
        network.eval()
        with torch.no_grad():
            held = few(lesson.validation) if lesson.validation else ()
            loss = sum(float(network.loss(rows, labels) @ weights) for rows, labels, weights in held)
        merit = (lesson.judge(scorer(network), network.threshold) or 0.0, -loss)
        stale += 1
        if best is None or merit >= best:
            best, kept, stale = merit, copy.deepcopy(network.state_dict()), 0
        if stale >= options.get("patience", math.inf):
            break
    network.load_state_dict(kept)
    return network.eval()


def _batches(
    samples: Samples, size: int, batch: int, rng: np.random.Generator, place: torch.device
) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """Rows, labels, and weights that sum to about 1. A row drawn twice for a batch is computed once."""
    chosen, weights = samples.draw(size, rng)
    for start in range(0, size, batch):
        distinct, which = np.unique(chosen[start : start + batch], return_inverse=True)
        summed = (np.bincount(which, weights[start : start + batch]) / batch).astype(np.float32)
        rows, labels = samples.rows[distinct], samples.labels[distinct].astype(np.int64)
        yield torch.tensor(rows, device=place), torch.tensor(labels, device=place), torch.tensor(summed, device=place)


def fit_network(lesson: Lesson, build: Callable[[], Network], features: bytes | None = None) -> Fitted:
    """`features` is a graph that turns rows into the network's input, in training as in use."""
    graph = Graph.from_bytes(features) if features else None

    def prepare(rows: Rows) -> Rows:
        return graph.run(rows)[0] if graph else rows

    def on_rows(score: Scorer) -> Scorer:
        return lambda rows: score(prepare(rows))

    prepared = replace(
        lesson,
        train=replace(lesson.train, rows=prepare(lesson.train.rows)),
        validation=replace(lesson.validation, rows=prepare(lesson.validation.rows)) if lesson.validation else None,
        judge=lambda score, threshold: lesson.judge(on_rows(score), threshold),
    )
    network = train(prepared, build)
    score = on_rows(scorer(network))

    def export(rows: Rows) -> Export:
        graphs = {"model": to_onnx(network, prepare(rows))} | ({"features": features} if features else {})
        return checked(graphs, score, rows, ranks=network.ranks)

    return Fitted(score, export, network.threshold)


def to_onnx(network: Network, rows: Rows) -> bytes:
    example = np.concatenate([rows[:1]] * 3)  # an axis of size 1 would be frozen
    axes = {0: torch.export.Dim.DYNAMIC}
    if network.any_length:
        example, axes = np.pad(example[:, :1], ((0, 0), (0, 4)), mode="edge"), axes | {1: torch.export.Dim.DYNAMIC}
    logging.disable(logging.WARNING)  # the exporter reports on its own internals
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                copy.deepcopy(network).cpu().eval(),
                (torch.tensor(example),),
                dynamo=True,
                dynamic_shapes=(axes,),
                opset_version=OPSET,
                input_names=["rows"],
                output_names=["score"],
                verbose=False,
            )
    finally:
        logging.disable(logging.NOTSET)
    assert program is not None
    model = program.model_proto
    for part in (model.graph, *model.graph.node, *model.graph.value_info, *model.graph.initializer):
        del part.metadata_props[:]  # stack traces, with the paths of this installation
    return bytes(model.SerializeToString())
