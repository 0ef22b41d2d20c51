"""A trainer that learns how long messages are and what they are made of, and the loader that runs its model."""

import os
from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.api import Detector, Finding, LogscopeError, LogView, hookimpl
from logscope.api.models import Job, Model, ModelContents, ModelLoader, Trainer

LOGSCOPE_API = 1


def features(messages: pl.Series) -> NDArray[np.float32]:
    """Shared by training and use, so that the two cannot drift apart."""
    counts = [messages.fill_null("").str.count_matches(kind).to_numpy() for kind in (r"\w", r"\s", r"[^\w\s]")]
    return np.log1p(np.column_stack(counts)).astype(np.float32)


class OddShapeTrainer:
    name = "odd-shape"
    summary = "Messages of an unusual length or make-up. Needs a healthy log."

    def train(self, job: Job) -> ModelContents:
        if not len(job.log):
            raise LogscopeError("There are no records to learn from.")
        margin = job.options({"margin": 1.5})["margin"]
        healthy = features(job.log.messages(job.log.ids))
        mean, spread = healthy.mean(axis=0), healthy.std(axis=0) + np.float32(0.1)
        return ModelContents(
            method=self.name,
            runtime="odd-shape",
            manifest={"limit": margin * max(1.0, float(np.abs((healthy - mean) / spread).max()))},
            graphs={"distance": export(mean, spread)},
            card=f"# odd-shape\n\nLearnt from {len(healthy):,} messages.\n",
        )


def export(mean: NDArray[np.float32], spread: NDArray[np.float32]) -> bytes:
    """A graph that gives each row's greatest distance from the mean, in spreads."""
    import onnx  # only training needs it

    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 17]>
        distance (float[rows, 3] features) => (float[rows] distance) {
            centred = Sub(features, mean)
            scaled = Div(centred, spread)
            sizes = Abs(scaled)
            distance = ReduceMax<axes = [1], keepdims = 0>(sizes)
        }
    """)
    weights = {"mean": mean, "spread": spread}
    model.graph.initializer.extend(onnx.numpy_helper.from_array(array, name) for name, array in weights.items())
    return model.SerializeToString()


class OddShapeDetector:
    name = "odd-shape"

    def __init__(self, model: Model) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # on by default, and read at import
        import onnxruntime

        self._session = onnxruntime.InferenceSession(str(model.graphs["distance"]))
        self._limit = float(model.manifest["limit"])

    def detect(self, view: LogView) -> Iterator[Finding]:
        if not view.new:
            return
        [distances] = self._session.run(None, {"features": features(view.log.messages(view.new))})
        for row in np.flatnonzero(distances > self._limit):
            reason = f"its shape is {distances[row]:.1f} spreads from the usual, and the limit is {self._limit:.1f}"
            yield Finding(view.new[row], 0.6, reason, expected=self._limit, seen=distances[row])


class OddShapeLoader:
    runtime = "odd-shape"

    def load(self, model: Model) -> Detector:
        return OddShapeDetector(model)


@hookimpl
def logscope_trainers() -> list[Trainer]:
    return [OddShapeTrainer()]


@hookimpl
def logscope_model_loaders() -> list[ModelLoader]:
    return [OddShapeLoader()]
