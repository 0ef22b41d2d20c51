"""What a message's words say, by the shipped `message-words` model."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from logscope.analysis.word_features import WordFeatures
from logscope.errors import LogscopeError
from logscope.model_files.folder import open_model, reporting_damage, shipped_models
from logscope.model_files.graph import Graph

TROUBLE, SYSTEM_FAILURE = 0, 1
"""The columns of `word_scores`."""
_REMEMBERED = 1 << 14


class WordModel:
    NAME = "message-words"

    def __init__(self, known: NDArray[np.uint32], graph: Graph) -> None:
        self._known, self._graph = known, graph

    @classmethod
    def open(cls, path: Path) -> "WordModel":
        model = open_model(path)
        with reporting_damage(path):
            if model.manifest["features_version"] != WordFeatures.VERSION:
                raise LogscopeError(f"The model {path} was made for another version of logscope. Train it again.")
            return cls(model.arrays["known"], Graph(model.graphs["model"], threads=1))

    def scores(self, messages: Sequence[str]) -> NDArray[np.float32]:
        words = WordFeatures.of(messages)
        return self._graph.run(words.rows(self._known), words.message[:, None], np.array([len(messages)]))[0]


@cache
def _shipped() -> WordModel:
    return WordModel.open(shipped_models()[WordModel.NAME])


_remembered: dict[str, list[float]] = {}


def word_scores(templates: Sequence[str]) -> NDArray[np.float32]:
    """Two probabilities for each template, of which the second never exceeds the first.

    TROUBLE: it reports that something went wrong. SYSTEM_FAILURE: the system failed, as when a resource runs out, a
    dependency is unreachable, a process crashes or its configuration is bad. A refused request is only trouble.
    """
    scores = {template: _remembered.get(template) for template in templates}
    if new := [template for template, score in scores.items() if score is None]:
        fresh = dict(zip(new, _shipped().scores(new).tolist(), strict=True))
        scores.update(fresh)
        _remembered.update(fresh)
        if len(_remembered) > _REMEMBERED:
            _remembered.clear()
    return np.array([scores[template] for template in templates], np.float32).reshape(-1, 2)
