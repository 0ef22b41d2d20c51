"""Templates that the log has not shown before."""

import math
import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from logscope.api import (
    Alarm,
    Columns,
    Finding,
    Flag,
    Level,
    LogView,
    alarm,
    alarms,
    change_kind,
    counted,
    event_level,
    event_template,
    is_request,
    split_event,
)
from logscope_signals.arrays import Ints, groups, grown
from logscope_signals.base import MINUTE, SECOND, Signal, maturity, ramp
from logscope_signals.episodes import History, add_episodes

_GROUP_GAP = 5  # new templates at most this many records apart count as one group
_YOUNG = 300  # records; a shorter stream is too short to show how often new templates appear
_REPORTED_PER_GROUP = 6  # so that a crash dump does not give a finding for each of its lines
# So many new messages below a warning that begin alike are free text, such as chat, in which any word can come.
_FREE_TEXT_KINDS = 20
_FREE_TEXT_REPEATS = 3  # from this many times in a row, one of them is reported all the same
_GRAVE_IN_FREE_TEXT = 0.6  # of its score, which keeps it low
_HEAD = re.compile(r"\S+: |\S+ \S+ ")
_ORDINARY, _UNSEEN, _WATCHED = range(3)


@dataclass
class _Stream:
    records: int = 0
    started: int = 0
    first_positions: deque[int] = field(default_factory=deque)
    """The positions in the later half of the stream at which a new template appeared."""
    new_templates: int = 0
    in_group: int = 0
    surprise: float = 0.0
    last_new_time: int = 0
    settled: bool = False


@dataclass
class _Alike:
    """New events below a warning that begin with the same words."""

    events: list[int] = field(default_factory=list)
    grave: int = 0

    def weight(self, words: Alarm) -> float:
        """For a lone message. One "out of memory" among calmer free text is still listed."""
        if len(self.events) < _FREE_TEXT_KINDS:
            return 1.0
        return _GRAVE_IN_FREE_TEXT if words == Alarm.GRAVE and self.grave < _FREE_TEXT_KINDS else 0.0


@dataclass
class _NewEvent:
    surprise: float
    stream_started: int
    alike: _Alike
    history: History = field(default_factory=History)


class Novelty(Signal):
    """A template that is new after warm-up, or that the baseline lacks."""

    name = "new"

    def __init__(self) -> None:
        super().__init__()
        self._states = np.zeros(0, np.int8)  # by event
        self._changed: set[int] = set()
        self._streams: dict[int, _Stream] = {}  # by run, since another writer has a warm-up of its own
        self._new_events: dict[int, _NewEvent] = {}
        self._by_head: defaultdict[str, _Alike] = defaultdict(_Alike)

    def take(self, view: LogView, columns: Columns, times: Ints) -> Iterable[Finding]:
        self._states = grown(self._states, int(columns.event.max()) + 1, _UNSEEN)
        rows = np.flatnonzero(self._states.take(columns.event) != _ORDINARY)
        events = columns.event[rows]
        self._on_first_seen(view, columns, times, rows[self._states.take(events) == _UNSEEN])
        watched = rows[self._states.take(events) == _WATCHED]
        events = columns.event[watched]
        lasts = add_episodes(
            lambda event: self._new_events[event].history, columns, watched, events, times, self.origin
        )
        self._changed.update(events[lasts].tolist())
        return ()

    def judge(self, view: LogView) -> Iterable[Finding]:
        events, self._changed = sorted(self._changed), set()
        changed = (
            (event_template(event), each)
            for event in events
            for each in self.revise(event, self._findings(view, event))
        )
        return self.quoted(view.log, changed)

    def _on_first_seen(self, view: LogView, columns: Columns, times: Ints, unseen: Ints) -> None:
        """Notes each event's first appearance, and watches those that come as a surprise."""
        first_row = np.full(len(self._states) if len(unseen) else 0, len(columns))
        np.minimum.at(first_row, columns.event[unseen], unseen)
        events = np.flatnonzero(first_row < len(columns))
        self._states[events] = _ORDINARY
        if view.baseline and len(events):
            events = events[view.baseline.counts(view.log.templates, events) == 0]
        is_first = np.zeros(len(columns), bool)
        is_first[first_row[events]] = True
        watched: list[tuple[int, str, float, int]] = []
        for index, rows in groups(self.elapsed.runs):
            stream = self._streams.setdefault(index, _Stream(started=int(times[rows[0]])))
            positions = np.flatnonzero(is_first[rows]) if len(events) else rows[:0]
            for row, position in zip(rows[positions].tolist(), positions.tolist(), strict=True):
                event = int(columns.event[row])
                paused = self.timed and times[row] - max(stream.last_new_time, stream.started) >= SECOND // 2
                stream.last_new_time = int(times[row])
                surprise = self._surprise(view, stream, stream.records + position, paused)
                # In a very short stream, a pause marks the end of start-up, and words of failure after it are reported.
                young = stream.settled and stream.records + position < _YOUNG and stream.new_templates < _YOUNG // 5
                if not surprise and not young:
                    continue
                template, level = split_event(event)
                text = view.log.templates.text(template)
                if young and level not in (Level.TRACE, Level.DEBUG) and alarm(text):
                    surprise = 1.0
                request = is_request(text) or columns.flags[row] & Flag.SERVER_ERROR.value
                if surprise and not request and (level > Level.INFO or not change_kind(text)):
                    watched.append((event, text, surprise, stream.started))
            stream.records += len(rows)
        texts = [text for _, text, _, _ in watched]
        texts += {head[0] for text in texts if (head := _HEAD.match(text))}
        words = dict(zip(texts, alarms(texts), strict=True))
        for event, text, surprise, started in watched:
            self._new_events[event] = _NewEvent(surprise, started, self._join_alike(event, text, words))
            self._states[event] = _WATCHED

    def _join_alike(self, event: int, text: str, words: dict[str, Alarm]) -> _Alike:
        if event_level(event) > Level.INFO or not (head := _HEAD.match(text)) or words[head[0]]:
            return _Alike()
        alike, is_grave = self._by_head[head[0]], words[text] == Alarm.GRAVE
        alike.events.append(event)
        alike.grave += is_grave
        if len(alike.events) == _FREE_TEXT_KINDS or (is_grave and alike.grave == _FREE_TEXT_KINDS):
            self._changed.update(alike.events)
        return alike

    def _surprise(self, view: LogView, stream: _Stream, position: int, paused: bool) -> float:
        """From 0 to 1: higher where new templates have been rarer in the later half of the stream so far."""
        first_positions = stream.first_positions
        if first_positions and position - first_positions[-1] <= _GROUP_GAP and not paused:
            stream.in_group += 1
            if stream.in_group < _REPORTED_PER_GROUP:
                return stream.surprise
            stream.surprise, stream.settled = 0.0, False
        else:
            while first_positions and first_positions[0] < position // 2:
                first_positions.popleft()
            records, new_templates = position / 2, 1.0 + len(first_positions)
            if view.baseline:
                records, new_templates = records + view.baseline.records / 2, new_templates + view.baseline.one_offs / 8
            stream.surprise = ramp(records / new_templates, 15, 400)
            stream.in_group, stream.settled = 0, paused
        first_positions.append(position)
        stream.new_templates += 1
        return stream.surprise

    def _findings(self, view: LogView, event: int) -> Iterator[Finding]:
        new_event = self._new_events[event]
        history, level = new_event.history, event_level(event)
        episode = history.stretches(new_event.stream_started)[0]
        words = alarm(view.log.templates.text(event_template(event)))
        # Two or three outbreaks do not make a message routine.
        outbreak = words and episode.count >= 10 and 1 < history.episode_count <= 3
        if not view.baseline and history.always_there(new_event.stream_started) and not outbreak:
            return
        base = 0.5 if level >= Level.WARNING else 0.3 + 0.1 * words if level != Level.DEBUG else 0.2
        most = 0.78 if level >= Level.WARNING or words else 0.62  # a release brings harmless new messages too
        score = new_event.surprise * (base + (most - base) * ramp(episode.count, 2, 80))
        if episode.count < history.count / 2 and history.count < 3 * history.episode_count:
            score /= 2  # a rare message that comes now and then
        if (span := episode.end - episode.start) > MINUTE:
            # A few records spread over a long time may be a rare message that by chance did not come earlier.
            lateness = (episode.count - 1) * math.log((episode.end - new_event.stream_started) / span)
            score *= 0.6 + 0.4 * min(1, lateness / 8)
        if level <= Level.INFO and not words and not view.baseline:
            score *= maturity(history.first_seen - new_event.stream_started)
        if episode.count < _FREE_TEXT_REPEATS:
            score *= new_event.alike.weight(words)
        if score < 0.15:
            return
        before = self.span(history.first_seen - new_event.stream_started)
        absent = "not in the baseline" if view.baseline else f"not seen in the {before} before"
        repeats = f", then {counted(episode.count, 'time')} {self.within(episode.end - episode.start)}"
        yield Finding(
            episode.first,
            score,
            f"{absent}{repeats if episode.count > 1 else ''}",
            last=episode.last,
            expected=0,
            seen=episode.count,
            count=episode.count,
            key=event,
        )
