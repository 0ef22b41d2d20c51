"""A small ensemble that ranks a log's candidate lines against each other, and against "nothing failed"."""

from collections.abc import Sequence

import numpy as np
import torch
from onnx import TensorProto, helper, numpy_helper

from logscope_training.failure_line_examples import Example

MEMBERS = 6
WIDTH = 32
BATCH = 32
_ABSENT = -1e4  # a logit that softmax turns into 0


class Ranker(torch.nn.Module):
    """Each member is a linear score plus one hidden layer. A logit of 0 is the score of "nothing failed"."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.hidden = torch.nn.Linear(features, MEMBERS * WIDTH)
        self.linear = torch.nn.Linear(features, MEMBERS)
        self.output = torch.nn.Parameter(torch.randn(MEMBERS, WIDTH) / WIDTH)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        hidden = torch.relu(self.hidden(features)).unflatten(-1, (MEMBERS, WIDTH))
        logits: torch.Tensor = (hidden * self.output).sum(-1) + self.linear(features)
        return logits

    def to_onnx(self) -> bytes:
        """The mean of the members, which is itself one wider network."""
        weights = {
            "hidden_weight": self.hidden.weight.T,
            "hidden_bias": self.hidden.bias,
            "output_weight": self.output.reshape(-1, 1) / MEMBERS,
            "linear_weight": self.linear.weight.mean(0).reshape(-1, 1),
            "linear_bias": self.linear.bias.mean().reshape(1),
        }
        graph = helper.make_graph(
            [
                helper.make_node("Gemm", ["features", "hidden_weight", "hidden_bias"], ["sums"]),
                helper.make_node("Relu", ["sums"], ["hidden"]),
                helper.make_node("Gemm", ["features", "linear_weight", "linear_bias"], ["linear"]),
                helper.make_node("Gemm", ["hidden", "output_weight", "linear"], ["logits"]),
            ],
            "failure-line",
            [helper.make_tensor_value_info("features", TensorProto.FLOAT, ["lines", self.hidden.in_features])],
            [helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["lines", 1])],
            [numpy_helper.from_array(value.detach().numpy(), name) for name, value in weights.items()],
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
        return bytes(model.SerializeToString())


def fit(examples: Sequence[Example], *, epochs: int, seed: int, drop=0.15, decay=0.3, start=0.5, rate=0.01) -> Ranker:
    torch.manual_seed(seed)
    features = _padded([example.features for example in examples], 0)
    depth = _padded([example.depth for example in examples], -2)
    weights = torch.tensor([example.weight for example in examples])
    weights /= weights.mean()
    ranker = Ranker(features.shape[-1])
    optimiser = torch.optim.AdamW(ranker.parameters(), weight_decay=decay)
    batches = [batch for _ in range(epochs) for batch in torch.randperm(len(examples)).split(BATCH)]
    for step, batch in enumerate(batches):
        optimiser.param_groups[0]["lr"] = rate * (1 - step / len(batches))
        # A feature is dropped for a whole log, as when a toolchain's wording is unknown to a class.
        kept = (torch.rand(len(batch), 1, features.shape[-1]) > drop) / (1 - drop)
        loss = _loss(ranker(features[batch] * kept), depth[batch], start) * weights[batch, None]
        optimiser.zero_grad()
        loss.mean().backward()  # type: ignore[no-untyped-call]
        optimiser.step()
    return ranker


def _loss(logits: torch.Tensor, depth: torch.Tensor, start) -> torch.Tensor:
    """Per log and member: the surprise at any labelled line, plus that at the opening lines of a labelled passage."""
    depth = depth[..., None]
    everything = logits.masked_fill(depth == -2, _ABSENT).logsumexp(1)
    total = torch.logaddexp(everything, torch.zeros(()))
    labelled = logits.masked_fill(depth < 0, _ABSENT)
    opening = labelled - 0.5 * depth.clamp(0, 10)
    found = (1 - start) * labelled.logsumexp(1) + start * opening.logsumexp(1)
    return total - torch.where((depth >= 0).any(1), found, 0)


def _padded(arrays: Sequence[np.ndarray], value: int) -> torch.Tensor:
    tensors = [torch.from_numpy(array) for array in arrays]
    return torch.nn.utils.rnn.pad_sequence(tensors, batch_first=True, padding_value=value)
