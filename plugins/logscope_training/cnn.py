"""The convolutional network with logkey2vec (Lu et al. 2018)."""

import torch
from torch import Tensor, nn

from logscope.api.models import Fitted, Lesson
from logscope_training.catalogue import method
from logscope_training.layers import Classifier, event_embedding
from logscope_training.networks import SEQUENCE_DEFAULTS, fit_network


class Cnn(Classifier):
    def __init__(self, lesson: Lesson) -> None:
        super().__init__()
        width, filters, length = lesson.options["embedding"], lesson.options["filters"], lesson.train.rows.shape[1]
        self.embed = event_embedding(lesson)
        self.convolutions = nn.ModuleList(nn.Conv1d(width, filters, min(height, length)) for height in (2, 3, 4))
        self.classes = nn.Linear(3 * filters, 2)

    def logits(self, rows: Tensor) -> Tensor:
        vectors = self.embed(rows).transpose(1, 2)
        peaks = [convolve(vectors).amax(-1).relu() for convolve in self.convolutions]
        logits: Tensor = self.classes(torch.cat(peaks, -1))
        return logits


def fit(lesson: Lesson) -> Fitted:
    return fit_network(lesson, lambda: Cnn(lesson))


TRAINER = method("cnn", fit, "sequence", supervised=True, embedding=32, filters=128, **SEQUENCE_DEFAULTS)
