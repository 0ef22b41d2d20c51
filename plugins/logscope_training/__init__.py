"""The training methods that need the `train` extra. Each lives in the module of its name."""

from __future__ import annotations

from typing import TYPE_CHECKING

from logscope.api import hookimpl

if TYPE_CHECKING:
    from logscope.api.models import ModelLoader, Trainer

LOGSCOPE_API = 1

SUMMARIES = {
    "auto": "Picks windows and a method from the data, by validation, and says what it chose.",
    "words": "Knows each message by its labels, and judges an unseen one by its words. Needs labels.",
    "patterns": "Flags event counts unlike the common ones, minding least the events that normally vary.",
    "failure-line": "Ranks the line that says why a job failed. Takes folders of labelled failures.",
    "cnn": "A convolutional network over the order of events. Needs labels.",
    "lstm": "A bidirectional LSTM with attention over the order of events. Needs labels.",
    "autoencoder": "Flags sequences whose LSTM summary it cannot reconstruct.",
    "autoencoder-forest": "Two autoencoders over event counts, with an isolation forest to clean the data.",
    "transformer": "Predicts the next event, and flags one that ranks low.",
    "logsy": "Tells this system's messages from other systems' by their words. Takes --other.",
    "logbert": "Predicts masked events in a window or session, and flags misses or a high loss.",
    "lda-autoencoder": "A denoising autoencoder over each window's mix of topics.",
    "count-autoencoder": "An autoencoder over TF-IDF event counts.",
    "access-autoencoder": "Scores each request of an access log, and names the odd field.",
    "pca": "Flags event counts far from their principal components.",
    "invariants": "Mines equations between event counts, and flags those that break.",
    "clustering": "Flags event counts far from every cluster of normal ones.",
    "lof": "Local outlier factor over TF-IDF event counts.",
    "ocsvm": "A one-class support vector machine over TF-IDF event counts.",
    "iforest": "An isolation forest over event counts.",
    "logistic": "Logistic regression over TF-IDF event counts. Needs labels.",
    "tree": "A decision tree over TF-IDF event counts. Needs labels.",
    "svm": "A linear support vector machine over TF-IDF event counts. Needs labels.",
}


@hookimpl
def logscope_trainers() -> list[Trainer]:
    from logscope.api.models import LazyTrainer

    return [
        LazyTrainer(name, summary, f"logscope_training.{name.replace('-', '_')}:TRAINER")
        for name, summary in SUMMARIES.items()
    ]


@hookimpl
def logscope_model_loaders() -> list[ModelLoader]:
    """These two models are plain arrays, and running them needs only numpy."""
    from logscope.api.models import LazyLoader

    return [
        LazyLoader("words", "logscope_training.word_scores:load"),
        LazyLoader("patterns", "logscope_training.patterns:load"),
    ]
