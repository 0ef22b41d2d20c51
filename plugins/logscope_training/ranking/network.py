"""A small network whose logit moves only the way that each piece of evidence is declared to count.

A few systems are easily overfitted, and that constraint is what carries the model to others.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

import numpy as np
import onnx
import torch
from numpy.typing import NDArray

from logscope.api.models import RankingExample
from logscope_training.onnx_export import graph_from_text

_MEMBERS, _WIDTH = 12, 8
_STEPS, _BATCH, _RATE = 1000, 128, 0.04
_DROPOUT = 0.15  # as when a program's wording is unknown to a pattern
_PRIOR_VERDICT, _PRIOR_CHOICE = 0.5, 1.5  # the weight of evidence that the cases say nothing about
_FALSE_ALARM_COST = 2.0  # logs are healthy far more often than a set of outages is
_DECAY_VERDICT, _DECAY_CHOICE = 1.0, 2.0  # of the squared weights, against the summed loss, so more data outweighs it

Weights = NDArray[np.float32]


@dataclass(frozen=True)
class Network:
    hidden: Weights
    hidden_bias: Weights
    output: Weights
    linear: Weights
    bias: Weights

    def logits(self, evidence: Weights) -> Weights:
        inner = np.tanh(evidence @ self.hidden + self.hidden_bias)
        return np.asarray(inner @ self.output + evidence @ self.linear + self.bias)[:, 0]

    def plus(self, other: Self) -> Self:
        """The network whose logit is the sum of both."""
        return type(self)(
            np.hstack([self.hidden, other.hidden]),
            np.hstack([self.hidden_bias, other.hidden_bias]),
            np.vstack([self.output, other.output]),
            self.linear + other.linear,
            self.bias + other.bias,
        )

    def to_onnx(self) -> bytes:
        body = """sums = Gemm(evidence, hidden, hidden_bias) inner = Tanh(sums)
            direct = Gemm(evidence, linear, bias) logits = Gemm(inner, output, direct)"""
        return graph_from_text("(float[N, F] evidence) => (float[N, 1] logits)", body, vars(self))

    @classmethod
    def from_onnx(cls, path: Path) -> Self:
        stored = {each.name: onnx.numpy_helper.to_array(each) for each in onnx.load(path).graph.initializer}
        return cls(*(stored[each.name] for each in fields(cls)))


def fit(
    examples: Sequence[RankingExample], signs: Sequence[int], *, choose_one: bool, start: Network | None, seed: int
) -> Network:
    """With `start`, it learns a correction to that network. The mean of the members is itself one wider network."""
    torch.manual_seed(seed)
    rows, is_right = ([torch.from_numpy(getattr(each, name)) for each in examples] for name in ("evidence", "is_right"))
    offsets = [
        torch.from_numpy(start.logits(each.evidence)) if start else torch.zeros(len(each.is_right)) for each in examples
    ]
    weights = torch.tensor([float(each.weight) for each in examples])
    sign = torch.tensor(signs, dtype=torch.float32)[:, None]
    hidden = (torch.rand(len(signs), _MEMBERS * _WIDTH) * torch.where(sign == 0, -0.1, sign) * 0.5).requires_grad_()
    hidden_bias = (-0.3 * hidden.detach().sum(0)).requires_grad_()
    output = torch.full((_MEMBERS, _WIDTH), 0.1, requires_grad=True)
    prior = sign * (0 if start else _PRIOR_CHOICE if choose_one else _PRIOR_VERDICT)
    linear = prior.repeat(1, _MEMBERS).requires_grad_()
    bias = (-0.3 * linear.detach().clamp(min=0).sum(0)).requires_grad_()
    optimiser = torch.optim.Adam([hidden, hidden_bias, output, linear, bias], lr=_RATE)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, _STEPS)
    for _ in range(_STEPS):
        batch = torch.multinomial(weights, _BATCH, replacement=True).tolist()
        evidence, right, offset = (torch.cat([each[index] for index in batch]) for each in (rows, is_right, offsets))
        log = torch.repeat_interleave(torch.tensor([len(rows[index]) for index in batch]))
        evidence = evidence * (torch.rand(_BATCH, len(signs)) >= _DROPOUT * choose_one * (sign.T > 0))[log]
        inner = torch.tanh(evidence @ hidden + hidden_bias).view(-1, _MEMBERS, _WIDTH)
        logits = (inner * output).sum(-1) + evidence @ linear + bias + offset[:, None]
        loss = (_choice_loss if choose_one else _verdict_loss)(logits, right, log).sum() / _BATCH
        loss += (
            (_DECAY_CHOICE if choose_one else _DECAY_VERDICT)
            * sum(each.square().sum() for each in (hidden, output, linear - prior))
            / len(examples)
        )
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        schedule.step()
        with torch.no_grad():
            output.clamp_(min=0)
            for each in (hidden, linear):
                each.mul_(each * sign >= 0)
    parts = hidden, hidden_bias, output.reshape(-1, 1) / _MEMBERS, linear.mean(1, keepdim=True), bias.mean().reshape(1)
    network = Network(*(each.detach().numpy() for each in parts))
    return start.plus(network) if start else network


def _by_log(values: torch.Tensor, log: torch.Tensor) -> torch.Tensor:
    return torch.zeros(_BATCH, values.shape[1]).index_add(0, log, values)


def _verdict_loss(logits: torch.Tensor, is_right: torch.Tensor, log: torch.Tensor) -> torch.Tensor:
    """One failure sets off many errors, so those share their weight. Each false alarm counts whole."""
    truth = is_right[:, None].float()
    share = torch.where(is_right[:, None], _by_log(truth, log)[log].clamp(min=1) ** -0.5, _FALSE_ALARM_COST)
    return share * torch.nn.functional.binary_cross_entropy_with_logits(
        logits, truth.expand_as(logits), reduction="none"
    )


def _choice_loss(logits: torch.Tensor, is_right: torch.Tensor, log: torch.Tensor) -> torch.Tensor:
    """It rewards probability on any right answer."""
    odds = logits.clamp(-60, 60).exp()
    return _by_log(odds, log).log() - _by_log(odds * is_right[:, None], log).log()
