"""Builds ONNX graphs for models that are only arithmetic or trees, and checks every export before it is kept."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import onnx
import onnx.parser
from numpy.typing import ArrayLike, NDArray

from logscope.api import LogscopeError, install_command
from logscope.api.models import Export, Fitted, Graph, Rows, Scorer
from logscope_onnx.window_models import RUNTIME, GraphScorer

OPSET = 18
_BATCH_SIZES = (1, 2, 7, 128)
_STRAY_SHARE = 0.03


def checked(graphs: Mapping[str, bytes], score: Scorer, rows: Rows, *, ranks: bool = False) -> Export:
    """Runs the graphs as a scan will, and refuses them unless they agree with `score`.

    Scores made of `ranks` may differ on a few rows, where rounding swaps two near-equal candidates.
    """
    exported = GraphScorer({name: Graph.from_bytes(graph) for name, graph in graphs.items()})
    batches = [rows[-size:] for size in _BATCH_SIZES]
    expected, got = (np.concatenate([scorer(batch) for batch in batches]) for scorer in (score, exported))
    stray = ~np.isclose(got, expected, rtol=1e-3, atol=min(1e-5, 0.01 * np.abs(expected).max()) + 1e-9)
    if stray.mean() > (_STRAY_SHARE if ranks else 0):
        raise LogscopeError(
            f"The ONNX export scores {got[stray][0]:.6g} where the trained model scores {expected[stray][0]:.6g}, so "
            f"nothing was written. Upgrade with: {install_command('train', upgrade=True)}"
        )
    return Export(RUNTIME, graphs)


def with_graph(score: Scorer, graph: bytes, threshold: float | None) -> Fitted:
    return Fitted(score, lambda rows: checked({"model": graph}, score, rows), threshold)


def count_graph(body: str, result: str = "double[N]", **constants: ArrayLike) -> bytes:
    """A graph from ONNX's text syntax. The body turns `x`, the counts as doubles, into `score`.

    It may use the constants, and `last`, which is the last axis.
    """
    body = f"x = Cast<to=11>(counts) last = Constant<value_ints=[-1]>() {body}"
    return graph_from_text(_counts_to(result), body, constants)


def graph_from_text(signature: str, body: str, constants: Mapping[str, ArrayLike]) -> bytes:
    model = _parse(signature, body)
    model.graph.initializer.extend(onnx.numpy_helper.from_array(np.asarray(v), name) for name, v in constants.items())
    return bytes(model.SerializeToString())


def trees_graph(trees: Iterable[tuple[Any, NDArray[Any]]], weights: NDArray[np.float32], ending: str) -> bytes:
    """Sums a value for each leaf over scikit-learn trees of `counts * weights`. `ending` turns `sum` into `score`."""
    nodes: dict[str, list[Any]] = {}
    for number, (tree, values) in enumerate(trees):
        leaf, ids = tree.children_left < 0, np.arange(tree.node_count)
        rounded = tree.threshold.astype(np.float32)  # must not round up past a value that goes right
        columns = {
            "nodes_treeids": np.full(len(ids), number),
            "nodes_nodeids": ids,
            "nodes_modes": np.where(leaf, "LEAF", "BRANCH_LEQ"),
            "nodes_featureids": np.maximum(tree.feature, 0),
            "nodes_values": np.where(rounded > tree.threshold, np.nextafter(rounded, -np.inf), rounded),
            "nodes_truenodeids": np.maximum(tree.children_left, 0),
            "nodes_falsenodeids": np.maximum(tree.children_right, 0),
            "target_treeids": np.full(leaf.sum(), number),
            "target_nodeids": ids[leaf],
            "target_ids": np.zeros(leaf.sum(), int),
            "target_weights": values[leaf],
        }
        for name, column in columns.items():
            nodes.setdefault(name, []).extend(column.tolist())
    model = _parse(
        _counts_to("float[N]"),
        f"""x = Mul(counts, weights)
        sums = ai.onnx.ml.TreeEnsembleRegressor<n_targets=1>(x)
        last = Constant<value_ints=[-1]>()
        sum = Squeeze(sums, last)
        {ending}""",
    )
    model.graph.node[1].attribute.extend(onnx.helper.make_attribute(name, column) for name, column in nodes.items())
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "weights"))
    return bytes(model.SerializeToString())


def _counts_to(result: str) -> str:
    return f"(float[N, V] counts) => ({result} score)"


def _parse(signature: str, body: str) -> onnx.ModelProto:
    header = f'<ir_version: 10, opset_import: ["": {OPSET}, "ai.onnx.ml": 3]>'
    return onnx.parser.parse_model(f"{header} model {signature} {{ {body} }}")
