"""`--method message-words`: learns from log statements which words tell of trouble."""

import random
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from logscope.api import LogscopeError
from logscope.api.models import Graph, Job, ModelContents, WordFeatures, WordModel
from logscope_training import SUMMARIES
from logscope_training.message_words.examples import examples, read_statements
from logscope_training.message_words.network import Network, fit

_DEFAULTS = {"ngrams": 8_000, "epochs": 6}
_CHECKED_MESSAGES = 500
_EXPORT_TOLERANCE = 0.05  # the export rounds each weight to one byte


class MessageWordsTrainer:
    name = WordModel.NAME
    reads_paths = True
    summary = SUMMARIES[name]
    all_defaults = _DEFAULTS

    def train(self, job: Job) -> ModelContents:
        options = job.options(_DEFAULTS)
        calm, trouble = read_statements(map(Path, job.paths))
        if not calm or not trouble:
            raise LogscopeError(
                "This method needs statements of both kinds: a CSV file with the columns static_text and log_level, "
                "where some levels are warn or error and some are not."
            )
        lessons = examples(calm, trouble, random.Random(job.seed))
        job.progress(f"Fitting to {len(lessons):,} messages, written and combined ones included")
        known, network = fit(lessons, **options, seed=job.seed)
        graph = network.to_onnx()
        _check_export(graph, network, known, [each.text for each in lessons[:: len(lessons) // _CHECKED_MESSAGES]])
        manifest = {"features_version": WordFeatures.VERSION, **options, "seed": job.seed}
        card = _card(len(calm), len(trouble), len(known))
        return ModelContents(self.name, self.name, manifest, {"known": known}, {"model": graph}, card)


def _check_export(graph: bytes, network: Network, known: NDArray[np.uint32], messages: Sequence[str]) -> None:
    words = WordFeatures.of(messages)
    logits = network(torch.from_numpy(words.rows(known)), torch.from_numpy(words.message), len(messages))
    expected = logits.sigmoid().detach().numpy()
    expected[:, 1:] *= expected[:, :1]
    if not np.allclose(WordModel(known, Graph.from_bytes(graph)).scores(messages), expected, atol=_EXPORT_TOLERANCE):
        raise LogscopeError("The exported graph does not score as the trained model does, so nothing was written.")


def _card(calm: int, trouble: int, ngrams: int) -> str:
    return f"""# A message-words model

It gives the chance that a message reports trouble, and the chances of three kinds of failure.

- Learnt from {trouble:,} log statements of trouble and {calm:,} calm ones, and from logscope's model-labelled messages.
- It holds weights for the hashes of {ngrams:,} words, parts of words and pairs of words.
- It is no detector, so `--model` does not take it. logscope uses the one in `exported_models/message-words`.
- Training does not measure it. Use `benchmarks/words.py` from logscope's source.
"""


TRAINER = MessageWordsTrainer()
