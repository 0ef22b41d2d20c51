"""Trains, stores and loads the SPClassifier."""

from dataclasses import asdict

import numpy as np

from logscope.api import Detector
from logscope.api.models import Export, Fitted, Lesson, Method, Model, WindowDetector
from logscope_spclassifier import NAME, SUMMARY
from logscope_spclassifier.pooler import Classifier, Learner, Parameters, Wiring

_THRESHOLD = 0.5


def fit(lesson: Lesson) -> Fitted:
    """Learning is online, so it cannot weigh a window. A pass takes every window if there are at most `sample`.

    Otherwise it draws that many: half by frequency, and half evenly over the distinct windows, to keep rare ones.
    """
    samples, given, passes = lesson.train, Parameters.of(lesson.options), lesson.options["epochs"]
    rng = np.random.default_rng(lesson.job.seed)
    wiring = Wiring.random(lesson.events, samples.rows.shape[1], given, rng)
    learner = Learner(wiring, given, rng.random(wiring.inputs.shape))
    size = min(samples.total, lesson.options["sample"])
    best, merit = learner.frozen(), 0.0
    for number in range(1, passes + 1):
        for done, index in enumerate(samples.draw(size, rng, rare=0.5 if size < samples.total else 0)[0].tolist()):
            if done % 500 == 0:
                lesson.job.progress(f"Pass {number} of {passes}: {done / size:.0%}")
            learner.learn(samples.rows[index], bool(samples.labels[index]))
        if (f1 := lesson.judge(learner.frozen(), _THRESHOLD) or 0.0) >= merit:
            best, merit = learner.frozen(), f1
    arrays = {"codes": wiring.codes, "inputs": wiring.inputs.astype(np.min_scalar_type(-wiring.inputs.max() - 1))}
    arrays |= {"connected": best.connected, "boost": best.boost, "weights": best.weights}
    return Fitted(best, lambda rows: Export(NAME, arrays=arrays), _THRESHOLD)


def load(model: Model) -> Detector:
    arrays, manifest = model.arrays, model.manifest
    wiring = Wiring(arrays["codes"], arrays["inputs"], manifest["reading"]["length"])
    given = Parameters.of(manifest["settings"])
    return WindowDetector(model, Classifier(given, wiring, arrays["connected"], arrays["boost"], arrays["weights"]))


TRAINER = Method(NAME, SUMMARY, fit, "sequence", True, {**asdict(Parameters()), "epochs": 1, "sample": 200_000})
