"""The training methods that need the `train` extra.

In: a log's windows, with or without labels. Out: a model that runs without torch or scikit-learn.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from logscope.api import hookimpl

if TYPE_CHECKING:
    from logscope.api.models import ModelLoader, Trainer

LOGSCOPE_API = 1

# Each method's name, where its trainer is, and its summary.
METHODS = {
    "auto": ("auto:TRAINER", "Picks windows and a method from the data, by validation, and says what it chose."),
    "words": (
        "words:TRAINER",
        "Knows each message by its labels, and judges an unseen one by its words. Needs labels.",
    ),
    "patterns": (
        "patterns:TRAINER",
        "Flags event counts unlike the common ones, minding least the events that normally vary.",
    ),
    "failure-line": (
        "failure_line.trainer:TRAINER",
        "Ranks the line that says why a job failed. Takes folders of labelled failures.",
    ),
    "message-words": ("message_words.trainer:TRAINER", "Rebuilds the shipped model of which words tell of trouble."),
    "ranking": (
        "ranking.trainer:TRAINER",
        "Weighs errors, and ranks causes and suspects. Takes folders of labelled outages.",
    ),
    "cnn": ("neural.cnn:TRAINER", "A convolutional network over the order of events. Needs labels."),
    "lstm": ("neural.lstm:TRAINER", "A bidirectional LSTM with attention over the order of events. Needs labels."),
    "autoencoder": ("neural.autoencoder:TRAINER", "Flags sequences whose LSTM summary it cannot reconstruct."),
    "autoencoder-forest": (
        "neural.autoencoder_forest:TRAINER",
        "Two autoencoders over event counts, with an isolation forest to clean the data.",
    ),
    "transformer": ("neural.transformer:TRAINER", "Predicts the next event, and flags one that ranks low."),
    "logsy": (
        "neural.logsy:TRAINER",
        "Tells this system's messages from other systems' by their words. Takes --other.",
    ),
    "logbert": (
        "neural.logbert:TRAINER",
        "Predicts masked events in a window or session, and flags misses or a high loss.",
    ),
    "lda-autoencoder": ("neural.lda_autoencoder:TRAINER", "A denoising autoencoder over each window's mix of topics."),
    "count-autoencoder": ("neural.count_autoencoder:TRAINER", "An autoencoder over TF-IDF event counts."),
    "access-autoencoder": (
        "neural.access_autoencoder:TRAINER",
        "Scores each request of an access log, and names the odd field.",
    ),
    "pca": ("classical.pca:TRAINER", "Flags event counts far from their principal components."),
    "invariants": ("classical.invariants:TRAINER", "Mines equations between event counts, and flags those that break."),
    "clustering": ("classical.clustering:TRAINER", "Flags event counts far from every cluster of normal ones."),
    "lof": ("classical.lof:TRAINER", "Local outlier factor over TF-IDF event counts."),
    "ocsvm": ("classical.ocsvm:TRAINER", "A one-class support vector machine over TF-IDF event counts."),
    "iforest": ("classical.iforest:TRAINER", "An isolation forest over event counts."),
    "logistic": ("classical.linear:LOGISTIC", "Logistic regression over TF-IDF event counts. Needs labels."),
    "tree": ("classical.tree:TRAINER", "A decision tree over TF-IDF event counts. Needs labels."),
    "svm": ("classical.linear:SVM", "A linear support vector machine over TF-IDF event counts. Needs labels."),
}
SUMMARIES = {name: summary for name, (_, summary) in METHODS.items()}


@hookimpl
def logscope_trainers() -> list[Trainer]:
    from logscope.api.models import LazyTrainer

    return [LazyTrainer(name, summary, f"logscope_training.{place}") for name, (place, summary) in METHODS.items()]


@hookimpl
def logscope_model_loaders() -> list[ModelLoader]:
    """These two models are plain arrays, and running them needs only numpy."""
    from logscope.api.models import LazyLoader

    return [
        LazyLoader("words", "logscope_training.word_scores:load"),
        LazyLoader("patterns", "logscope_training.patterns:load"),
    ]
