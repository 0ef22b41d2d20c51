"""What a message's words say, by the shipped `message-words` model."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from logscope.analysis.remembering import remembering
from logscope.analysis.word_features import WordFeatures
from logscope.errors import LogscopeError
from logscope.model_files.folder import open_model, reporting_damage, shipped_models
from logscope.model_files.graph import Graph
from logscope.parsing.base import failure_words
from logscope.parsing.base.failure_words import Alarm

TROUBLE, SYSTEM_FAILURE, _GRAVE, _NEVER_ROUTINE = range(4)
"""The model's columns. `word_scores` gives the first two."""
# Chosen so that few routine errors of the lab's stacks shop, tickets and rides pass, and few calm lines of builds.
_LIKELY, _VERY_LIKELY = 0.6, 0.8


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
        """A row for each message: the probabilities of trouble, a failure of the system, grave and never routine."""
        words = WordFeatures.of(messages)
        return self._graph.run(words.rows(self._known), words.message[:, None], np.array([len(messages)]))[0]


@cache
def _shipped() -> WordModel:
    return WordModel.open(shipped_models()[WordModel.NAME])


def word_scores(templates: Sequence[str]) -> NDArray[np.float32]:
    """Two probabilities for each template, of which the second never exceeds the first.

    TROUBLE: it reports that something went wrong. SYSTEM_FAILURE: the system failed, as when a resource runs out, a
    dependency is unreachable, a process crashes or its configuration is bad. A refused request is only trouble.
    """
    return np.array([scores[:2] for scores in _scores(templates)], np.float32).reshape(-1, 2)


def alarm(template: str) -> Alarm:
    """How bad a template's words are. GRAVE tells of a crash, or of a resource that ran out."""
    return alarms([template])[0]


def alarms(templates: Sequence[str]) -> list[Alarm]:
    """`alarm` for each. One run of the model on many templates is far quicker than one for each."""
    return list(map(_alarm, templates, _scores(templates)))


def _alarm(template: str, scores: list[float]) -> Alarm:
    if scores[_GRAVE] > _LIKELY:
        return Alarm.GRAVE
    # For trouble of any kind, the list of words is as precise as the model, which adds the failures that it lacks.
    return Alarm.BAD if failure_words.alarm(template) or scores[SYSTEM_FAILURE] > _VERY_LIKELY else Alarm.CALM


def is_never_routine(template: str) -> bool:
    """No healthy program says this again and again: it crashed, ran out of something, or cannot reach what it needs."""
    [scores] = _scores([template])
    # The list of words is narrow but seldom wrong, and unlike the model it links words that are far apart.
    return scores[_NEVER_ROUTINE] > _VERY_LIKELY or failure_words.is_never_routine(template)


@remembering
def _scores(templates: list[str]) -> list[list[float]]:
    return list(_shipped().scores(templates).tolist())
