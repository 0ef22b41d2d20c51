"""The SPClassifier: a spatial pooler and a softmax classifier in numpy. It needs no extra to train or to run."""

from __future__ import annotations

from typing import TYPE_CHECKING

from logscope.api import hookimpl

if TYPE_CHECKING:
    from logscope.api.models import ModelLoader, Trainer

LOGSCOPE_API = 1

NAME = "spclassifier"
SUMMARY = "A spatial pooler and a classifier over the order of events. Needs labels, but no extra."


@hookimpl
def logscope_trainers() -> list[Trainer]:
    from logscope.api.models import LazyTrainer

    return [LazyTrainer(NAME, SUMMARY, "logscope_spclassifier.method:TRAINER")]


@hookimpl
def logscope_model_loaders() -> list[ModelLoader]:
    from logscope.api.models import LazyLoader

    return [LazyLoader(NAME, "logscope_spclassifier.method:load")]
