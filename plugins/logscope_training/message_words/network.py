"""Adds up a vector for each word from its n-grams, and judges a message by the largest values among its words.

A sum over the message would let a long line drown the one phrase that matters. A maximum does not.
"""

from collections.abc import Sequence

import numpy as np
import onnx
import onnx.parser
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from logscope.api import ragged_range
from logscope.api.models import WordFeatures
from logscope_training.message_words.examples import Example, Targets
from logscope_training.onnx_export import OPSET

_WIDTH = 20
_LEAST_COUNT = 10  # a rarer n-gram is not worth a first fit
_BATCH = 512
_LEARNING_RATE = 0.005
_WEIGHT_DECAY = 0.3
_SHRINKAGE = 0.3  # pulls each weight toward 0 in every step, so that only words with steady evidence keep any
_DROPPED = 0.3  # of the n-grams in each step, so that no message is known by one of them alone


class Network(nn.Module):
    def __init__(self, known: int) -> None:
        super().__init__()
        self.vectors = nn.Embedding(known + 1, _WIDTH, padding_idx=0)
        self.verdict = nn.Linear(_WIDTH, len(Targets._fields))
        with torch.no_grad():
            self.vectors.weight.mul_(0.02)

    def forward(self, rows: Tensor, message: Tensor, count: int) -> Tensor:
        """A logit for each of `Targets`."""
        words = self.vectors(rows).sum(1)
        peaks = torch.zeros(count, _WIDTH).scatter_reduce(0, message[:, None].expand_as(words), words, "amax")
        logits: Tensor = self.verdict(peaks)
        return logits

    def to_onnx(self) -> bytes:
        """The vectors are stored as one byte each."""
        vectors = self.vectors.weight.detach().numpy()
        step = np.abs(vectors).max() / np.iinfo(np.int8).max
        model = onnx.parser.parse_model(
            f"""<ir_version: 10, opset_import: ["": {OPSET}]>
            model (int64[W, F] rows, int64[W, 1] message, int64[1] count) => (float[N, T] scores) {{
                picked = Gather(vectors, rows)
                floats = DequantizeLinear(picked, step)
                one = Constant<value_ints=[1]>()
                words = ReduceSum<keepdims=0>(floats, one)
                width = Constant<value_ints=[{_WIDTH}]>()
                shape = Concat<axis=0>(count, width)
                zeros = ConstantOfShape(shape)
                words_shape = Shape(words)
                owners = Expand(message, words_shape)
                peaks = ScatterElements<reduction="max">(zeros, owners, words)
                logits = Gemm<transB=1>(peaks, weight, bias)
                chances = Sigmoid(logits)
                parts = Constant<value_ints=[1, {len(Targets._fields) - 1}]>()
                trouble, given_trouble = Split<axis=1>(chances, parts)
                kinds = Mul(trouble, given_trouble)
                scores = Concat<axis=1>(trouble, kinds)
            }}"""
        )
        constants = {
            "vectors": np.round(vectors / step).astype(np.int8),
            "step": np.array(step, np.float32),
            "weight": self.verdict.weight.detach().numpy(),
            "bias": self.verdict.bias.detach().numpy(),
        }
        model.graph.initializer.extend(onnx.numpy_helper.from_array(value, name) for name, value in constants.items())
        return bytes(model.SerializeToString())


def fit(examples: Sequence[Example], *, ngrams: int, epochs: int, seed: int) -> tuple[NDArray[np.uint32], Network]:
    """The sorted hashes of the n-grams that matter most in a first, short fit, and a network over those alone."""
    torch.manual_seed(seed)
    words = WordFeatures.of([example.text for example in examples])
    hashes, counts = np.unique(words.hashes, return_counts=True)
    candidates = hashes[counts >= _LEAST_COUNT]
    strengths = _trained(examples, words, candidates, epochs=1).vectors.weight[1:].detach().norm(dim=1).numpy()
    known = np.sort(candidates[np.argsort(-strengths, kind="stable")[:ngrams]])
    return known, _trained(examples, words, known, epochs=epochs)


def _trained(examples: Sequence[Example], words: WordFeatures, known: NDArray[np.uint32], *, epochs: int) -> Network:
    rows = torch.from_numpy(words.rows(known))
    sizes = np.bincount(words.message, minlength=len(examples))
    ends = np.cumsum(sizes)
    targets = torch.tensor([example.targets for example in examples])
    weights = torch.tensor([example.weight for example in examples])[:, None] * ~targets.isnan()
    targets = targets.nan_to_num()

    network = Network(len(known))
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
    batches = [batch for _ in range(epochs) for batch in torch.split(torch.randperm(len(examples)), _BATCH)]
    for step, batch in enumerate(batches):
        rate = optimizer.param_groups[0]["lr"] = _LEARNING_RATE * (1 - step / len(batches))
        chosen = batch.numpy()
        seen = rows[ragged_range(ends[chosen] - sizes[chosen], ends[chosen])]
        message = torch.repeat_interleave(torch.from_numpy(sizes[chosen]))
        logits = network(seen * (torch.rand(seen.shape) > _DROPPED), message, len(batch))
        optimizer.zero_grad()
        loss = nn.functional.binary_cross_entropy_with_logits(logits, targets[batch], weights[batch])
        torch.autograd.backward(loss)
        optimizer.step()
        with torch.no_grad():
            network.vectors.weight.copy_(nn.functional.softshrink(network.vectors.weight, rate * _SHRINKAGE))
    return network
