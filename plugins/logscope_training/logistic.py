"""Logistic regression on TF-IDF counts, with loglizer's settings."""

from sklearn.linear_model import LogisticRegression

from logscope.api.models import Fitted, Lesson
from logscope_training.catalogue import method
from logscope_training.counts import linear_classifier


def fit(lesson: Lesson) -> Fitted:
    # liblinear, because loglizer's tolerance is in its terms: L-BFGS would stop long before rare events count.
    options = lesson.options
    classifier = LogisticRegression(
        C=options["c"], tol=options["tolerance"], solver="liblinear", random_state=lesson.job.seed
    )
    return linear_classifier(lesson.train, classifier)


TRAINER = method("logistic", fit, "counts", supervised=True, c=100.0, tolerance=0.01)
