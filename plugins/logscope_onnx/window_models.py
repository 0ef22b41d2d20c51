"""Runs window models that were exported to ONNX."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from logscope.api import Detector
from logscope.api.models import Graph, Model, Rows, WindowDetector

RUNTIME = "onnx"


class GraphScorer:
    """Scores rows with the graph `model`, after the graph `features` if there is one."""

    def __init__(self, graphs: Mapping[str, Graph]) -> None:
        self._features, self._model = graphs.get("features"), graphs["model"]

    def __call__(self, rows: Rows) -> NDArray[Any]:
        return self._model.run(self._features.run(rows)[0] if self._features else rows)[0]


def load(model: Model) -> Detector:
    return WindowDetector(model, GraphScorer({name: Graph(path) for name, path in model.graphs.items()}))
