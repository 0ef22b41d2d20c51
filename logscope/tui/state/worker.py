"""Reads and analyses the log on its own thread, and publishes snapshots for the UI."""

import copy
import queue
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

from logscope.analysis.conclusions.concluder import Concluder
from logscope.analysis.expected import Expected
from logscope.analysis.findings import Report
from logscope.analysis.investigation import Investigation
from logscope.config import Settings
from logscope.errors import LogscopeError, Notice, standing
from logscope.follow import Follower
from logscope.store.loading.loader import Loader
from logscope.store.marks.decisions import Decisions
from logscope.tui.state.snapshot import ModelScores, Phase, Snapshot

_REFRESH_SECONDS = 0.1  # how often a growing log is shown and analysed
_PROGRESS_SECONDS = 0.25  # how often loading progress is shown; each timeline redraw delays keys


class LogWorker:
    def __init__(self, loader: Loader, settings: Settings, *, live: bool) -> None:
        self.live = live
        self._investigation: Investigation | None = None
        self._loader = loader
        self._follower = Follower(loader, settings, afresh_at_end=live)
        self._preview = loader.preview(at_end=live)
        first = loader.log.frozen() if self._preview is None else self._preview
        self.latest = Snapshot(first, first.ids, is_preview=self._preview is not None)
        self._on_change: Callable[[], object] = lambda: None
        self._requests: queue.SimpleQueue[Callable[[Expected], None] | None] = queue.SimpleQueue()
        self._decisions, self._concluder = Decisions(loader.log), Concluder(loader.log)
        self._decisions_loaded_in: Phase | None = None
        self._changes: queue.SimpleQueue[tuple[Callable[[Decisions], None], Future[None]]] = queue.SimpleQueue()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="logscope-engine", daemon=True)

    def start(self, on_change: Callable[[], object]) -> None:
        self._on_change = on_change
        self._thread.start()

    def stop(self) -> None:
        """Does not wait for the end of a long step."""
        self._stopping.set()
        self._requests.put(None)
        if self._thread.is_alive():
            self._thread.join(0.3)

    def set_expected(self, template: str, *, expected: bool) -> None:
        """The worker stores the change between two updates, and then ranks the incidents again."""
        self._requests.put(lambda marks: marks.add(template) if expected else marks.remove(template))

    def change_decisions(self, change: Callable[[Decisions], None]) -> Future[None]:
        """The worker makes the change between two updates. The future is done once `latest` shows it."""
        done: Future[None] = Future()
        self._changes.put((change, done))
        self._requests.put(None)
        return done

    def _run(self) -> None:
        try:
            self._load_history()
            if self.live:
                self._follow()
            self._serve_requests()
        except Exception as error:
            self._publish(failure=error)
        finally:
            self._stopping.wait()
            self._loader.close()

    def _load_history(self) -> None:
        loader, follower = self._loader, self._follower
        shown, previewed, previewed_bytes = 0.0, time.monotonic(), 0
        for _ in follower.read_history() if self.live else self._read_to_end():
            if self._stopping.is_set():
                break
            now, (taken, known) = time.monotonic(), loader.progress
            previewed_bytes = previewed_bytes or known
            if self.live and follower.must_analyse:
                self._analyse(following=True)
            if not self.live and len(loader.log):
                self._preview = None
            elif self._preview is not None and known != previewed_bytes and now - previewed > 2 * _PROGRESS_SECONDS:
                self._preview, previewed, previewed_bytes = loader.preview(at_end=self.live), now, known
            if now - shown > _PROGRESS_SECONDS:
                shown = now
                self._publish(progress=taken / known if taken < known else None)
        self._preview = None
        self._publish(phase=Phase.ANALYSING, progress=None)

    def _read_to_end(self) -> Iterator[None]:
        """Reads input that is not followed, and pauses between batches."""
        got = self._loader.step()
        while not self._loader.finished:
            yield
            if not got:
                self._loader.wait(_REFRESH_SECONDS)
            got = self._loader.step()

    def _follow(self) -> None:
        while not self._stopping.is_set() and not self._loader.finished:
            self._report(Phase.FOLLOWING)
            self._follower.read_awhile(_REFRESH_SECONDS, self._on_quiet)
            self._publish()

    def _on_quiet(self) -> bool:
        """Shows half-written lines and notices. True if there is something to do other than wait."""
        self._publish()
        return self._stopping.is_set() or (self._investigation is not None and not self._requests.empty())

    def _serve_requests(self) -> None:
        while not self._stopping.is_set():
            self._report(Phase.DONE)
            self._requests.put(self._requests.get())  # wait for a request, and leave it in the queue

    def _report(self, phase: Phase) -> None:
        report = self._analyse(following=phase is Phase.FOLLOWING)
        changes = self._investigation.changes if self._investigation else ()
        with self._changing_decisions(phase):
            report = report and self._concluder.applied(report, self._decisions.all)
            self._publish(
                phase=phase, report=report, restarts=tuple(each.record for each in changes), scores=self._scores()
            )

    @contextmanager
    def _changing_decisions(self, phase: Phase) -> Iterator[None]:
        """Makes the changes that are waiting, and answers them after the block. Each takes up other viewers' too."""
        if phase is not self._decisions_loaded_in:
            self._decisions_loaded_in = phase
            self._decisions.load(again=True)
        with ExitStack() as answers:
            while not self._changes.empty():
                change, done = self._changes.get()
                try:
                    self._decisions.load()
                    change(self._decisions)
                    answers.callback(done.set_result, None)
                except LogscopeError as error:
                    answers.callback(done.set_exception, error)
            yield

    def _scores(self) -> tuple[ModelScores, ...]:
        """The published tuple itself if no score has changed, so that a quiet log causes no redrawing."""
        detectors = self._investigation.runner.detectors if self._investigation else []
        log, before = self._loader.log, self.latest.scores
        scoring = [each for each in detectors if callable(getattr(each, "timeline", None))]
        scores = tuple(ModelScores.copied_from(each, log) for each in scoring)
        return before if len(scores) == len(before) and all(map(ModelScores.equals, scores, before)) else scores

    def _analyse(self, *, following: bool) -> Report | None:
        investigation = self._follower.investigation(following=following)
        if investigation and investigation is not self._investigation:
            self._investigation = investigation
            self._publish(baseline=investigation.baseline, expected=copy.copy(investigation.expected))
        while investigation and not self._requests.empty():
            if change := self._requests.get():
                try:
                    change(investigation.expected)
                except LogscopeError as error:
                    self._loader.log.notices.append(Notice(str(error)))
                self._publish(expected=copy.copy(investigation.expected))
        return self._follower.analyse(following=following)

    def _publish(self, **changes: Any) -> None:
        real, preview = self._loader.log, self._preview
        log = real.frozen() if preview is None else preview
        snapshot = replace(self.latest, log=log, ids=log.ids, order=log.order(), is_preview=log is preview, **changes)
        notices = standing(
            [*real.notices, *(snapshot.report.notices if snapshot.report else ()), *self._decisions.notices]
        )
        pending, fetching = tuple(self._loader.pending), self._loader.fetching
        snapshot = replace(
            snapshot, notices=tuple(notices), pending=pending, fetching=fetching, lines_read=log.lines_read
        )
        if snapshot != self.latest:
            self.latest = snapshot
            self._on_change()
