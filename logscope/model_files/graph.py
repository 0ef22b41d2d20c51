"""The one place that imports onnxruntime."""

import os
import tempfile
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from logscope.errors import LogscopeError

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it is on by default from 1.29, and read at import


class Graph:
    """An ONNX graph, ready to run on the CPU."""

    def __init__(self, path: Path, *, threads: int = 0) -> None:
        import onnxruntime  # not before it is needed: many logs have nothing to score

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4
        options.add_session_config_entry(
            "session.intra_op.allow_spinning", "0"
        )  # otherwise an idle tail uses a whole core
        self._path = path
        try:
            self._session = onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise LogscopeError(f"Cannot load the graph {path}: {error}") from error
        self._inputs = [given.name for given in self._session.get_inputs()]

    @classmethod
    def from_bytes(cls, graph: bytes) -> "Graph":
        with tempfile.TemporaryDirectory(prefix="logscope-") as folder:
            path = Path(folder, "graph.onnx")
            path.write_bytes(graph)
            return cls(path)

    def run(self, *inputs: NDArray[Any]) -> list[NDArray[Any]]:
        """Every output, given the inputs in the graph's order."""
        try:
            return list(self._session.run(None, dict(zip(self._inputs, inputs, strict=True))))
        except Exception as error:
            raise LogscopeError(f"Cannot run the graph {self._path}: {error}") from error
