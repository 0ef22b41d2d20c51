"""A linear support vector machine with an L1 penalty on TF-IDF counts, as in loglizer."""

from sklearn.svm import LinearSVC

from logscope.api.models import Fitted, Lesson
from logscope_training.catalogue import method
from logscope_training.counts import linear_classifier


def fit(lesson: Lesson) -> Fitted:
    options = lesson.options
    classifier = LinearSVC(
        penalty="l1", dual=False, C=options["c"], tol=options["tolerance"], random_state=lesson.job.seed
    )
    return linear_classifier(lesson.train, classifier)


# At loglizer's tolerance of 0.1, some seeds stop before they have learnt what a session cut short looks like.
TRAINER = method("svm", fit, "counts", supervised=True, c=1.0, tolerance=0.01)
