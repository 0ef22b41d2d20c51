"""What the methods that read event counts share."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from logscope.api.models import Fitted, Samples
from logscope_training.exporting import count_graph, with_graph

# Squared distances from each row of `tfidf` to each of `points`, given as `scaled` (-2 * points.T) and `norms`.
SQUARED_DISTANCES = """
    tfidf = Mul(x, idf)
    own = ReduceSumSquare(tfidf, last)
    cross = MatMul(tfidf, scaled)
    squared = Sum(own, cross, norms)
"""


def distance_constants(points: NDArray[np.float64]) -> dict[str, Any]:
    return {"scaled": -2 * points.T, "norms": (points**2).sum(axis=1)}


def inverse_frequency(samples: Samples) -> NDArray[np.float64]:
    """The TF-IDF weight of each event."""
    windows = np.maximum(samples.mean((samples.rows > 0).astype(np.float32)) * samples.counts.sum(), 1)
    return np.asarray(np.log(samples.counts.sum() / windows).clip(min=0), np.float64)


def linear_classifier(samples: Samples, classifier: Any) -> Fitted:
    """Fits on TF-IDF. The score is the decision function, which is positive for an anomaly."""
    idf = inverse_frequency(samples)
    # liblinear scales its tolerance by the rarer class's share of the rows, and takes no account of their weights.
    by_windows, by_rows = samples.mean(samples.labels.astype(np.float64)), samples.labels.mean()
    classifier.tol *= float(min(by_windows, 1 - by_windows) / min(by_rows, 1 - by_rows))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # its last iterate is good enough
        classifier.fit(samples.rows * idf, samples.labels, sample_weight=samples.counts)
    graph = count_graph(
        "dot = MatMul(x, weights) score = Add(dot, bias)", weights=idf * classifier.coef_[0], bias=classifier.intercept_
    )
    return with_graph(lambda rows: classifier.decision_function(rows * idf), graph, 0.0)
