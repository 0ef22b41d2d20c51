"""Runs the access autoencoder: one score a request, naming the odd field."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.api import Finding, Log, LogView
from logscope.api.models import Flagged, Graph, Model, ModelDetector, Scorer, Scores, Windows, batches, quoted
from logscope_onnx.request_features import CLASSES, URL_SLOTS, RequestEncoder, distinct_requests, read_requests
from logscope_onnx.window_models import GraphScorer

RUNTIME = "onnx-requests"
_BATCH = 4_096
_MISFIT_RECORDS = 100


def field_losses(encoder: RequestEncoder, score: Scorer, requests: pl.DataFrame) -> NDArray[np.float32]:
    """A row for each request, and a column for each of the encoder's parts."""
    distinct, which = distinct_requests(requests)
    losses = [score(encoder.rows(batch)) for batch in distinct.iter_slices(_BATCH)]
    return np.concatenate([np.empty((0, len(encoder.parts)), np.float32), *losses])[which]


class RequestDetector(ModelDetector):
    """A trained model, which flags odd requests in an access log."""

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._encoder = RequestEncoder.from_json(model.manifest["encoder"])
        self._score = GraphScorer({"model": Graph(model.graphs["model"])})
        self._usual_losses = model.arrays["usual_losses"].reshape(len(self._encoder.parts))
        ranges = model.manifest["ranges"]
        self._ranges = {part: (float(ranges[part][0]), float(ranges[part][1])) for part in self._encoder.numbers}
        self._usual_row = model.arrays["usual_row"].reshape(len(self._encoder.parts) - 1 + URL_SLOTS)
        # Files that disagree fail here, and not halfway through a log.
        self._explain(pl.DataFrame(dict.fromkeys(self._encoder.parts, "/") | dict.fromkeys(self._encoder.numbers, 1.0)))
        self._records = self._requests = 0
        self._told_misfit = False

    def score_windows(self, log: Log) -> tuple[Windows, Scores]:
        requests = read_requests(log, log.ids, self._encoder.fields)
        places = np.arange(len(requests))
        return Windows(requests["id"].to_numpy(), places, places + 1), self._scores(requests)

    def detect(self, view: LogView) -> Iterator[Finding]:
        yield from self.strongest(view, (self._flag(view, ids) for ids in batches(view.new)))
        self._records += len(view.new)
        enough = self._records >= (_MISFIT_RECORDS if view.following else 1)
        if enough and not self._requests and not self._told_misfit:
            self._told_misfit = True
            self.tell(view, "does not fit this log: no record is a request.")

    def _flag(self, view: LogView, records: range) -> Flagged:
        requests = read_requests(view.log, records, self._encoder.fields)
        self._requests += len(requests)
        ids, scores = requests["id"].to_numpy(), self._scores(requests)
        strengths = self.track(view, ids, scores)
        flagged = np.flatnonzero(scores > self.threshold)

        def explain(place: int) -> Finding:
            index = int(flagged[place])
            why, score = self._explain(requests[index]), float(scores[index])
            reason = f"{why} (this request scored {score:.3g}, threshold {self.threshold:.3g})"
            strength = float(strengths[index])
            return Finding(int(ids[index]), strength, reason, title=why, expected=self.threshold, seen=score)

        return scores[flagged], explain

    def _scores(self, requests: pl.DataFrame) -> Scores:
        return np.asarray(field_losses(self._encoder, self._score, requests) @ (1 / self._usual_losses), np.float64)

    def _explain(self, request: pl.DataFrame) -> str:
        """Names the field whose usual value would help most.

        The largest loss can mislead: one wild input spoils the reconstruction of the other fields too.
        """
        parts = self._encoder.parts
        owners = np.minimum(np.arange(len(self._usual_row)), len(parts) - 1)
        trials = np.where(owners == np.arange(len(parts))[:, None], self._usual_row, self._encoder.rows(request))
        part = parts[int((self._score(trials) @ (1 / self._usual_losses)).argmin())]
        value = request[part].item()
        if part in CLASSES:
            known = self._encoder.classes[part]
            history = "does not go with such a request" if value in known else "was never seen in training"
            usual = ", ".join([other for other in known if other and other != value][:3])
            return f"odd {part}: {quoted(value)} {history}" + (f", expected one like {usual}" if usual else "")
        if part == "url":
            return f"odd url: {quoted(value)} is unlike those in training"
        low, high = self._ranges[part]
        seen = "none" if value is None else f"{value:,.10g}"
        return f"odd {part}: {seen} for such a request, where 98% in training had {low:,.10g} to {high:,.10g}"
