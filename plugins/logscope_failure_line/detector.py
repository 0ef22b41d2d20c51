"""The detector that lands on the line saying why a build or other job failed."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logscope.api import Finding, LogscopeError, LogView
from logscope_failure_line.features import FEATURES_VERSION, candidates
from logscope_failure_line.job_logs import Kind, has_hint, observe, read_lines
from logscope_failure_line.normalise import describe
from logscope_failure_line.outcome import Verdict, weigh
from logscope_failure_line.selection import PLACES, best_places, cite, explain, title
from logscope_failure_line.thinning import thinned

if TYPE_CHECKING:
    from logscope.api.models import Graph, Model

NAME = "failure-line"
GRAPH = "ranker"
_UNLISTED = 0.01  # claims the source as a job, so that signals meant for services leave it alone
_LEAST_SCORE = 0.3
_KNOWN_PENALTY = 2.5  # on the logit: a line that the baseline has too is about 12 times less likely the cause
_MAX_WAITING = 2000
_OBSERVED_AT_ONCE = 200  # sources; enough to spread the fixed cost of searching their text
_SORTED_AT_ONCE = 1 << 20  # records; sorting takes 24 bytes each


@dataclass
class _Source:
    kind: Kind = field(default_factory=Kind)
    lines: pl.DataFrame | None = None
    """Described, once the source is known to be a job."""
    waiting: list[pl.DataFrame] = field(default_factory=list)
    """In a tail, ordinary lines wait here until one comes that could change the answer."""
    last_record: int = -1
    last_line: int = 0


class FailureLineDetector:
    """The line that says why a build or job failed, picked by a trained model."""

    name = NAME
    looks_ahead = True

    def __init__(self, model: "Model | None" = None) -> None:
        if model is not None and model.manifest["features_version"] != FEATURES_VERSION:
            raise LogscopeError(
                f"The model {model.path} was trained on other features than this logscope's. Train it again."
            )
        self._path = model.graphs[GRAPH] if model else None
        self._scores_services = bool(model and model.manifest["services"])
        self._sources: defaultdict[int, _Source] = defaultdict(_Source)
        self._was_following = False

    @cached_property
    def _graph(self) -> "Graph":
        """Loaded on first use: most logs have nothing to score."""
        from logscope.api.models import Graph, open_model, shipped_models

        return Graph(self._path or open_model(shipped_models()[NAME]).graphs[GRAPH], threads=1)

    def detect(self, view: LogView) -> Iterator[Finding]:
        has_ended, self._was_following = self._was_following and not view.following, view.following
        changed = set()
        for number, ids in self._observed(view):
            source = self._sources[number]
            if source.kind.is_job or self._scores_services:
                if _take_in(source, view, number, ids):
                    changed.add(number)
            elif source.last_line:  # it began like a build, and went on to be a service
                self._sources[number] = _Source(source.kind)
                yield from (Finding(view.new.start, 0, "", key=(number, rank)) for rank in range(PLACES))
        if has_ended:
            changed |= {number for number, source in self._sources.items() if source.last_line}
        for number in sorted(changed):
            findings = list(self._judge(self._sources[number], view, number))
            yield from findings
            if view.following or has_ended:
                yield from (Finding(view.log.ids[-1], 0, "", key=(number, n)) for n in range(len(findings), PLACES))

    def _observed(self, view: LogView) -> Iterator[tuple[int, NDArray[np.int64]]]:
        """Each source's new records, once its kind has taken them in."""
        sources = _by_source(view)
        while some := list(islice(sources, _OBSERVED_AT_ONCE)):
            observe(view.log, [(self._sources[number].kind, ids) for number, ids in some], whole=not view.following)
            yield from some

    def _judge(self, source: _Source, view: LogView, number: int) -> Iterator[Finding]:
        if source.waiting:
            new = describe(pl.concat(source.waiting))
            source.lines = new if source.lines is None else thinned(pl.concat([source.lines, new], rechunk=True))
            source.waiting = []
        lines = source.lines
        if lines is None or lines.is_empty():
            return
        (lines, groups, verdict), is_job = weigh(lines), source.kind.is_job
        quiet = Finding(source.last_record, _UNLISTED, "no sign of a failure", key=(number, 0), standalone=is_job)
        if source.kind.may_be_service:  # withdraws the claim, and so leaves the source to the signals
            quiet = replace(quiet, score=0, standalone=False)
        if verdict and not verdict.failed:
            if quiet.score and (verdict.is_final or not view.following):
                name = view.log.sources[number].name
                view.notes.append(f"{name} looks like a job that passed: {cite(lines, verdict.row)}.")
            yield quiet
            return
        if verdict is None and not (groups.strong | groups.vague | groups.closing).any():
            yield quiet
            return
        chosen = candidates(lines, groups)
        logits = self._graph.run(chosen.features)[0][:, 0] - _KNOWN_PENALTY * groups.known[chosen.rows]
        score = _score(verdict, float(np.logaddexp.reduce(logits)), following=view.following)
        places = list(best_places(lines, chosen.rows, logits)) if score >= _LEAST_SCORE else []
        if not places:
            yield quiet
        for rank, place in enumerate(places):
            if rank:
                score = min(0.9 * score, 0.15 + 0.6 * place.share, 0.45)  # one failure is one high incident
            cited = verdict if not rank else None
            reason = explain(lines, groups, place.row, has_baseline=view.baseline is not None)
            if cited and cited.row != place.row:
                reason += f"; {cite(lines, cited.row)}"
            if cited and cited.went_on:
                reason += (
                    "; the job went on with its work, and the log does not say whether that step was allowed to fail"
                )
            yield Finding(
                lines["record"][place.row],
                score,
                reason,
                line=lines["line"][place.row],
                title=title(lines, groups, place.row),
                key=(number, rank),
                standalone=is_job,
            )


def _score(verdict: Verdict | None, logit: float, *, following: bool) -> float:
    """A stated failure is high. Without one the model decides, and a job that is still running gets medium at most."""
    belief = 0.5 * (1 + float(np.tanh(logit / 2)))
    if verdict is None:
        return belief * (0.7 if following else 0.9)
    return (0.92 if verdict.is_final else 0.82) + 0.07 * belief


def _by_source(view: LogView) -> Iterator[tuple[int, NDArray[np.int64]]]:
    columns = view.columns
    sources, count = columns.source, len(view.log.sources)
    if not len(sources) or sources.min() == sources.max():
        yield from ((int(number), columns.ids) for number in sources[:1])
        return
    first_id, pieces = max(view.new.start, view.log.ids.start), []
    for start in range(0, len(sources), _SORTED_AT_ONCE):
        some = sources[start : start + _SORTED_AT_ONCE].astype(np.min_scalar_type(count))  # for a radix sort
        rows = (np.argsort(some, kind="stable") + start).astype(np.uint32)
        pieces.append(np.split(rows, np.cumsum(np.bincount(some, minlength=count))[:-1]))
    for number, own in enumerate(zip(*pieces, strict=True)):
        if len(ids := np.concatenate(own, dtype=np.int64)):
            yield number, ids + first_id


def _take_in(source: _Source, view: LogView, number: int, ids: NDArray[np.int64]) -> bool:
    """Reads a source's new lines, and says whether it is time to judge it again."""
    if not source.last_line:  # its earlier records were passed over, while it was not yet known to be a job
        before = view.log.columns(range(view.new.start))
        ids = np.concatenate([before.ids[before.source == number], ids])
    elif source.last_record in view.log.ids:
        ids = np.append(source.last_record, ids)  # it may have gained lines
    new = read_lines(view.log, ids, view.baseline).filter(pl.col("line") > source.last_line)
    is_first = not source.last_line
    source.last_record, source.last_line = int(ids[-1]), new["line"][-1] if len(new) else source.last_line
    source.waiting.append(new)
    if is_first or not view.following or sum(map(len, source.waiting)) > _MAX_WAITING:
        return True
    return bool(new.select(has_hint().any()).item())
